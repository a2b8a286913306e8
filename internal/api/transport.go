package api

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// PathPrefix and an operation's name make the path to POST its request to.
const PathPrefix = "/v1/"

// MaxRequestBytes limits a request's JSON.
const MaxRequestBytes = 128 << 20

// Headers by which a client describes its caller. They are claims: a server
// heeds them only as far as the client's token allows.
const (
	HeaderSession  = "Memmoat-Session"
	HeaderScopes   = "Memmoat-Scopes"
	HeaderState    = "Memmoat-State"
	HeaderConfined = "Memmoat-Confined"
	HeaderPerson   = "Memmoat-Person"
)

// The failures that only a server has.
const (
	Unauthenticated Code = "unauthenticated" // no token, or not a live one
	Limited         Code = "limited"         // past a rate or a quota; nothing was done
)

// JSON is how requests and results are written. Their text came from anywhere,
// and raw JSON in them must arrive as it was spelt.
func JSON() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
}
