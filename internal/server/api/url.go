package api

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
)

// fill puts an input's parameters into a path, and its query after it. Zero values are left out of the query.
func fill[In any](path string, in *In) string {
	if in == nil {
		return path
	}
	query, value := url.Values{}, reflect.ValueOf(in).Elem()
	for _, field := range fieldsOf(value.Type()) {
		v := value.FieldByIndex(field.Index)
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		switch inPath := field.Tag.Get("path"); {
		case inPath != "":
			path = strings.Replace(path, "{"+inPath+"}", url.PathEscape(fmt.Sprint(v)), 1)
		case name == "" || v.IsZero():
		case v.Kind() == reflect.Slice:
			for _, item := range v.Seq2() {
				query.Add(name, fmt.Sprint(item))
			}
		default:
			query.Set(name, fmt.Sprint(v))
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// fieldsOf also has those that an embedded struct of the same name hides, which the server reads too.
func fieldsOf(t reflect.Type) (all []reflect.StructField) {
	for i := range t.NumField() {
		field := t.Field(i)
		if !field.Anonymous || field.Type.Kind() != reflect.Struct {
			all = append(all, field)
			continue
		}
		for _, inner := range fieldsOf(field.Type) {
			inner.Index = append([]int{i}, inner.Index...)
			all = append(all, inner)
		}
	}
	return all
}
