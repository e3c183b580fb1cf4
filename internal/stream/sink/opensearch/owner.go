package opensearch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/sink"
)

const (
	// stateIndex has a document for each sink.
	stateIndex = "tieout-sinks"
	// format covers that document, and the form of rows and their ids.
	format = 1
	// requestBits is the low part of a version. The epoch is the rest.
	requestBits = 31
)

type state struct {
	Format int    `json:"format"`
	Owner  string `json:"owner"`
	// Epoch is no less than the clock's seconds, so versions go on rising if this document is lost.
	Epoch int64 `json:"epoch"`
	sink.Progress

	// revision makes a write depend on the document being as it was read.
	revision url.Values
}

func revisionOf(answer gjson.Result) url.Values {
	return url.Values{"if_seq_no": {answer.Get("_seq_no").Raw}, "if_primary_term": {answer.Get("_primary_term").Raw}}
}

func (s *search) statePath() string {
	return "/" + stateIndex + "/_doc/" + url.PathEscape(s.Capture.Name+"."+s.Spec.Name)
}

func (s *search) load(ctx context.Context) (found state, err error) {
	answer, err := s.call(ctx, http.MethodGet, s.statePath(), nil, nil)
	if refusedWith(err, http.StatusNotFound) {
		return state{revision: url.Values{"op_type": {"create"}}}, nil
	} else if err != nil {
		return found, err
	}
	if json.Unmarshal([]byte(answer.Get("_source").Raw), &found) != nil || found.Format > format {
		return found, sink.Stopped(fmt.Sprintf("the document of sink %s in %s is not in format %d", s.Spec.Name, stateIndex, format), "check the url, or upgrade Tieout")
	}
	found.revision = revisionOf(answer)
	return found, nil
}

func (s *search) store(ctx context.Context) error {
	answer, err := s.call(ctx, http.MethodPut, s.statePath(), s.state.revision, s.state)
	if err == nil {
		s.state.revision = revisionOf(answer)
	}
	return err
}

// save stores the progress, unless there is a later owner.
func (s *search) save(ctx context.Context) error {
	err := s.store(ctx)
	if refusedWith(err, http.StatusConflict) {
		// If the document is still ours, the conflict is with this very write, whose first answer was lost.
		return s.confirm(ctx)
	}
	return err
}

// confirm returns bus.ErrFenced if there is a later owner.
func (s *search) confirm(ctx context.Context) error {
	found, err := s.load(ctx)
	if err != nil {
		return err
	}
	if found.Owner != s.state.Owner {
		return fmt.Errorf("sink %s: %w", s.Spec.Name, bus.ErrFenced)
	}
	s.state.revision = found.revision
	return nil
}

func (s *search) Safe(ctx context.Context, table string) (int64, error) {
	found, err := s.load(ctx)
	return found.Safe[table], err
}

func (s *search) Claim(ctx context.Context) (_ bus.Position, err error) {
	settings := object{"number_of_shards": 1, "auto_expand_replicas": "0-2"}
	if _, err := s.ensure(ctx, "/"+stateIndex, object{"settings": settings, "mappings": object{"enabled": false}}); err != nil {
		return "", err
	}
	const mostConflicts = 20 // with an owner that is still at work
	for range mostConflicts {
		if s.state, err = s.load(ctx); err != nil {
			return "", err
		}
		s.state.Format, s.state.Owner, s.state.Epoch, s.requests = format, rand.Text(), max(s.state.Epoch+1, time.Now().Unix()), 0
		if err = s.store(ctx); !refusedWith(err, http.StatusConflict) {
			break
		}
	}
	for _, table := range s.Spec.Tables {
		if err == nil {
			err = s.takeOver(ctx, table)
		}
	}
	if err != nil {
		return "", err
	}
	// A claim that was paused may have made its aliases after a later one looked for them.
	return s.state.Position, s.save(ctx)
}

// ensure makes an index if it is not there, and returns its aliases and mappings.
func (s *search) ensure(ctx context.Context, path string, definition object) (index gjson.Result, err error) {
	answer, err := s.call(ctx, http.MethodGet, path, nil, nil)
	if refusedWith(err, http.StatusNotFound) {
		_, err = s.call(ctx, http.MethodPut, path, nil, definition)
		if r, ok := errors.AsType[*refusal](err); err == nil || ok && r.kind == "resource_already_exists_exception" {
			answer, err = s.call(ctx, http.MethodGet, path, nil, nil)
		}
	}
	name, _ := url.PathUnescape(path[1:]) // it was escaped here
	if index = answer.Get(gjson.Escape(name)); err == nil && !index.Exists() {
		err = sink.Stopped(fmt.Sprintf("sink %s: %s is an alias or a data stream", s.Spec.Name, name), "have into name an index")
	}
	return index, err
}

func (s *search) aliasPrefix(table string) string {
	return "tieout-" + s.Capture.Name + "." + s.Spec.Name + "." + table + "."
}

func (s *search) alias(table string) string {
	return s.aliasPrefix(table) + strconv.FormatInt(s.state.Epoch, 10)
}

func (s *search) takeOver(ctx context.Context, table string) error {
	index, err := s.ensure(ctx, s.indexPath(table), newIndex)
	if err != nil {
		return err
	}
	s.mapped[table] = map[string]bool{}
	for field := range index.Get("mappings.properties").Map() {
		s.mapped[table][field] = true
	}
	if err := s.addFields(ctx, table, object{ownField: ownMapping}); err != nil {
		return err
	}
	name := s.Spec.PlaceOf(table)
	actions := []object{{"add": object{"index": name, "alias": s.alias(table)}}}
	for alias := range index.Get("aliases").Map() {
		number, ours := strings.CutPrefix(alias, s.aliasPrefix(table))
		if epoch, err := strconv.ParseInt(number, 10, 64); ours && err == nil && epoch < s.state.Epoch {
			actions = append(actions, object{"remove": object{"index": name, "alias": alias}})
		}
	}
	answer, err := s.call(ctx, http.MethodPost, "/_aliases", nil, object{"actions": actions})
	if err == nil && !answer.Get("acknowledged").Bool() {
		err = s.fault("not all nodes have heard of the new owner of "+name, "check the cluster's health")
	}
	return err
}

// nextVersion is above that of every earlier request, of this owner or another.
func (s *search) nextVersion() (int64, error) {
	if s.requests++; s.requests >= 1<<requestBits {
		return 0, s.fault("this owner has used up its versions", "nothing need be done: it starts again by itself")
	}
	return s.state.Epoch<<requestBits | s.requests, nil
}
