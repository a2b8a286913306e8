package value

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Filter is a condition on a JSON object. The nil Filter matches everything.
type Filter map[string]any

// ParseFilter reads a filter. Each member is a value to equal, an object to
// match in turn, or an object of operators such as {"$gte": 3}.
func ParseFilter(v jsontext.Value) (Filter, error) {
	var f Filter
	if len(v) == 0 {
		return f, nil
	}
	if err := json.Unmarshal(v, &f); err != nil {
		return nil, errors.New("a filter must be a JSON object")
	}
	return f, check(f)
}

func check(filter map[string]any) error {
	for name, want := range filter {
		switch name {
		case "$eq", "$ne", "$gt", "$gte", "$lt", "$lte":
		case "$in", "$nin":
			if _, ok := want.([]any); !ok {
				return fmt.Errorf("the filter's %s needs a list", name)
			}
		default:
			if strings.HasPrefix(name, "$") {
				return fmt.Errorf("the filter's operator %.40q is unknown", name)
			}
			nested, _ := want.(map[string]any)
			if err := check(nested); err != nil {
				return err
			}
		}
	}
	return nil
}

// Matches reports whether v meets the condition.
func (f Filter) Matches(v jsontext.Value) bool {
	var got any
	return len(f) == 0 || json.Unmarshal(v, &got) == nil && matches(got, map[string]any(f))
}

func matches(got, want any) bool {
	conditions, ok := want.(map[string]any)
	if !ok {
		return reflect.DeepEqual(got, want)
	}
	for name, operand := range conditions {
		if !meets(got, name, operand) {
			return false
		}
	}
	return true
}

func meets(got any, name string, operand any) bool {
	order, ordered := compare(got, operand)
	switch name {
	case "$eq", "$ne":
		return reflect.DeepEqual(got, operand) == (name == "$eq")
	case "$in", "$nin":
		list, _ := operand.([]any)
		return slices.ContainsFunc(list, func(item any) bool { return reflect.DeepEqual(got, item) }) == (name == "$in")
	case "$gt":
		return ordered && order > 0
	case "$gte":
		return ordered && order >= 0
	case "$lt":
		return ordered && order < 0
	case "$lte":
		return ordered && order <= 0
	}
	object, ok := got.(map[string]any)
	return ok && matches(object[name], operand)
}

// compare orders two numbers or two strings.
func compare(a, b any) (order int, ordered bool) {
	switch a := a.(type) {
	case float64:
		b, ok := b.(float64)
		return cmp.Compare(a, b), ok
	case string:
		b, ok := b.(string)
		return cmp.Compare(a, b), ok
	}
	return 0, false
}
