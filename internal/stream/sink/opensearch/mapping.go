package opensearch

import (
	"context"
	"maps"
	"net/http"

	"github.com/tieout/tieout/internal/stream/change"
)

// ownField holds what a document has besides its row.
const ownField = "_tieout"

var (
	newIndex = object{
		"settings": object{"mapping.total_fields.limit": 10_000}, // two for each of MySQL's 4,096 columns
		"mappings": object{"dynamic": false},
	}
	ownMapping = object{"properties": object{
		"origin": object{"type": "keyword"}, "namespace": object{"type": "keyword"}, "time": object{"type": "date"},
	}}
)

// mappingOf gives a field that refuses no value, even after its column's type has changed.
// What the field cannot index is in _source all the same.
func mappingOf(c change.Column) object {
	// Lucene's longest term is 32,766 bytes, and a character may have four.
	keyword := object{"type": "keyword", "ignore_above": 8191}
	lenient := func(kind string) object { return object{"type": kind, "ignore_malformed": true} }
	switch {
	case c.Kind == change.Integer && c.Size == 64 && c.Unsigned:
		return lenient("unsigned_long")
	case c.Kind == change.Integer && c.Size > 0 && c.Size <= 64:
		return object{"type": "long", "ignore_malformed": true, "coerce": false}
	case c.Kind == change.Integer, c.Kind == change.Decimal:
		keyword["fields"] = object{"approximate": lenient("double")}
	case c.Kind == change.Float:
		return lenient("double")
	case c.Kind == change.Date, c.Kind == change.Instant:
		return object{"type": "date", "ignore_malformed": true, "format": "strict_date_optional_time"}
	case c.Kind == change.Timestamp:
		return object{"type": "date", "ignore_malformed": true, "format": "uuuu-MM-dd HH:mm:ss[.[SSSSSSSSS][SSSSSSSS][SSSSSSS][SSSSSS][SSSSS][SSSS][SSS][SS][S]]||strict_date_optional_time"}
	case c.Kind == change.Bytes:
		return object{"type": "keyword", "index": false, "doc_values": false, "ignore_above": 0}
	case c.Kind == change.Text, c.Kind == change.JSON:
		return object{"type": "text", "fields": object{"keyword": keyword}}
	}
	return keyword
}

// addFields maps those fields that the index lacks. A mapping that is there, perhaps the user's own, stays.
func (s *search) addFields(ctx context.Context, table string, fields object) error {
	if maps.DeleteFunc(fields, func(name string, _ any) bool { return s.mapped[table][name] }); len(fields) == 0 {
		return nil
	}
	if _, err := s.call(ctx, http.MethodPut, s.indexPath(table)+"/_mapping", nil, object{"properties": fields}); err != nil {
		return err
	}
	for name := range fields {
		s.mapped[table][name] = true
	}
	return nil
}

// shapeOf returns how a schema's rows are written, once the index is ready for them.
func (s *search) shapeOf(ctx context.Context, schema *change.Schema) (*shape, error) {
	if known := s.shapes[schema.ID()]; known != nil {
		return known, nil
	}
	sh := &shape{columns: fieldsOf(schema), index: s.Spec.PlaceOf(schema.Table), alias: s.alias(schema.Table)}
	fields := object{}
	for _, c := range sh.columns {
		fields[c.Name] = mappingOf(c)
	}
	if err := s.addFields(ctx, schema.Table, fields); err != nil {
		return nil, err
	}
	s.shapes[schema.ID()] = sh
	return sh, nil
}
