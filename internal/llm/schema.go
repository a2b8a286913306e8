package llm

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
)

type members = map[string]jsontext.Value

// objectSchema makes a tool's schema what providers demand and MCP does not: an
// object with properties, and no alternatives at its top. One that Anthropic
// refuses fails every request, whichever tool the model wants. The tool's server
// still checks the arguments.
func objectSchema(schema jsontext.Value) jsontext.Value {
	var top members
	if json.Unmarshal(schema, &top) != nil || top == nil {
		top = members{}
	}
	properties := members{}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		var branches []struct {
			Properties members `json:"properties"`
		}
		_ = json.Unmarshal(top[keyword], &branches) // most schemas have none
		for _, branch := range branches {
			maps.Copy(properties, branch.Properties)
		}
		delete(top, keyword)
	}
	if len(properties) > 0 || top["properties"] == nil {
		_ = json.Unmarshal(top["properties"], &properties) // its own, if any, have the last word
		top["properties"], _ = json.Marshal(properties, json.Deterministic(true))
	}
	top["type"] = jsontext.Value(`"object"`)
	whole, _ := json.Marshal(top, json.Deterministic(true))
	return whole
}
