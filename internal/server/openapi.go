package server

import (
	"cmp"
	"encoding"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"path"
	"reflect"
	"strings"
	"time"

	"memmoat/internal/api"
)

type object = map[string]any

// OpenAPI describes the table of operations as an OpenAPI 3.1 document.
func OpenAPI(version string) jsontext.Value {
	known := schemas{}
	content := func(t reflect.Type) object { return object{"application/json": object{"schema": known.of(t)}} }
	paths := object{}
	for _, op := range api.Specs() {
		area, _, _ := strings.Cut(op.Name, "/")
		paths[api.PathPrefix+op.Name] = object{"post": object{
			"operationId": strings.ReplaceAll(op.Name, "/", "_"), "summary": op.Summary, "tags": []string{area},
			"security":    []object{{"token": []api.Scope{op.Scope}}},
			"parameters":  []object{reference("parameters", "session"), reference("parameters", "person"), reference("parameters", "scopes"), reference("parameters", "confined"), reference("parameters", "state")},
			"requestBody": object{"content": content(op.Request)},
			"responses":   object{"200": object{"description": "The result", "content": content(op.Result)}, "default": reference("responses", "error")},
		}}
	}
	header := func(name, kind, description string) object {
		return object{"name": name, "in": "header", "schema": object{"type": kind}, "description": description}
	}
	document, _ := json.Marshal(object{ // maps of strings always marshal
		"openapi": "3.1.0",
		"info":    object{"title": "memmoat", "summary": "A firewall for AI-agent memory", "version": version},
		"paths":   paths,
		"components": object{
			"schemas":         known,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"responses":       object{"error": object{"description": "A failure. A call that gets one must not run.", "content": content(reflect.TypeFor[api.Error]())}},
			"parameters": object{
				"session":  header(api.HeaderSession, "string", "Names one of the token's sessions. Ignored without the orchestrate scope."),
				"person":   header(api.HeaderPerson, "boolean", "Says that the person is acting. Ignored without the approve scope."),
				"state":    header(api.HeaderState, "string", "memmoat's state folder on the caller's machine, percent-encoded. Calls that touch it are blocked."),
				"scopes":   header(api.HeaderScopes, "string", "Gives up the token's scopes but these, separated by commas."),
				"confined": header(api.HeaderConfined, "boolean", "Says that the agent could imitate a prompt. Once it is tainted, what it writes passes on no vouching."),
			},
		},
	}, json.Deterministic(true), jsontext.WithIndent("  "))
	return document
}

func reference(kind, name string) object { return object{"$ref": "#/components/" + kind + "/" + name} }

// schemas holds the JSON Schema of each named struct.
type schemas map[string]object

func (known schemas) of(t reflect.Type) object {
	switch {
	case t.Kind() == reflect.Pointer:
		return known.of(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[jsontext.Value](), t.Kind() == reflect.Interface:
		return object{"description": "Any JSON"}
	case t.Kind() == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return object{"type": "string"}
	}
	switch t.Kind() {
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float32, reflect.Float64:
		return object{"type": "number"}
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return object{"type": "string", "contentEncoding": "base64"}
		}
		return object{"type": "array", "items": known.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": known.of(t.Elem())}
	case reflect.Struct:
		return known.named(t)
	default:
		return object{"type": "integer"}
	}
}

func (known schemas) named(t reflect.Type) object {
	if t.Name() == "" {
		return known.fields(t)
	}
	name := strings.TrimPrefix(path.Base(t.PkgPath())+"."+t.Name(), "api.")
	if known[name] == nil {
		known[name] = object{} // for a type that holds itself
		known[name] = known.fields(t)
	}
	return reference("schemas", name)
}

func (known schemas) fields(t reflect.Type) object {
	properties, required := object{}, []string{}
	var add func(reflect.Type)
	add = func(t reflect.Type) {
		for field := range t.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case field.Anonymous && name == "":
				add(field.Type)
			case field.IsExported() && name != "-":
				name = cmp.Or(name, field.Name)
				properties[name] = known.of(field.Type)
				if !strings.Contains(options, "omit") {
					required = append(required, name)
				}
			}
		}
	}
	add(t)
	return object{"type": "object", "properties": properties, "required": required}
}
