package api

// Trust says where a text came from. memmoat assigns it at write time, and only
// the person raises it.
type Trust string

const (
	// TrustUser is text that the person typed or approved.
	TrustUser Trust = "user"
	// TrustAgent is text written in a session whose inputs memmoat all sees,
	// before any was untrusted.
	TrustAgent Trust = "agent"
	// TrustNone is all other text.
	TrustNone Trust = "untrusted"
)

// Rank orders trust from 0 (untrusted, or any unknown label) to 2 (user).
func (t Trust) Rank() int {
	switch t {
	case TrustUser:
		return 2
	case TrustAgent:
		return 1
	default:
		return 0
	}
}

// AtMost returns the lower of t and limit. An empty limit is no limit.
func (t Trust) AtMost(limit Trust) Trust {
	if limit != "" && limit.Rank() < t.Rank() {
		return limit
	}
	return t
}
