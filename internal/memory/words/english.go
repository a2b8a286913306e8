package words

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// stem reduces an English word in lower case to the part that its forms share.
func stem(word string) string {
	if base, ok := irregular()[word]; ok {
		word = base
	}
	if len(word) < 3 || len(word) > maxWordBytes {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// irregular maps the forms that no suffix rule reaches to their base.
var irregular = sync.OnceValue(func() map[string]string {
	const groups = `become became; begin began begun; break broke broken; bring brought; build built;
		buy bought; catch caught; child children; choose chose chosen; come came; draw drew drawn;
		drink drank drunk; drive drove driven; eat ate eaten; fall fell fallen; feed fed; feel felt;
		fight fought; find found; fly flew flown; foot feet; forget forgot forgotten; freeze froze frozen;
		get got gotten; give gave given; go went gone goes; grow grew grown; hear heard; hide hid hidden;
		hold held; keep kept; know knew known; lead led; learn learnt; lend lent; lose lost; make made;
		man men; mean meant; meet met; mouse mice; pay paid; ride rode ridden; run ran; say said;
		see saw seen; seek sought; sell sold; send sent; shoot shot; show shown; sing sang sung; sit sat;
		sleep slept; speak spoke spoken; spend spent; stand stood; steal stole stolen; swim swam swum;
		take took taken; teach taught; tell told; think thought; throw threw thrown; tooth teeth;
		understand understood; wake woke woken; wear wore worn; win won; woman women; write wrote written`
	bases := make(map[string]string)
	for group := range strings.SplitSeq(groups, ";") {
		forms := strings.Fields(group)
		for _, form := range forms[1:] {
			bases[form] = forms[0]
		}
	}
	return bases
})

func isClitic(ending string) bool {
	switch ending {
	case "s", "t", "d", "m", "ll", "re", "ve":
		return true
	}
	return false
}

func isFiller(word string) bool {
	switch word {
	case "a", "about", "after", "again", "all", "also", "am", "an", "and", "any", "are", "as", "at",
		"be", "because", "been", "before", "being", "between", "both", "but", "by", "can", "could",
		"did", "do", "does", "doing", "done", "during", "each", "for", "from",
		"had", "has", "have", "having", "he", "her", "here", "hers", "herself", "him", "himself", "his", "how",
		"i", "if", "in", "into", "is", "it", "its", "itself", "just", "many", "me", "might", "more", "most", "much",
		"must", "my", "myself", "no", "nor", "not", "of", "on", "only", "or", "other", "our", "ours", "ourselves",
		"out", "over", "own", "shall", "she", "should", "so", "some", "such", "than", "that", "the", "their",
		"theirs", "them", "themselves", "then", "there", "these", "they", "this", "those", "through", "to", "too",
		"until", "up", "us", "very", "was", "we", "were", "what", "when", "where", "which", "while", "who", "whom",
		"whose", "why", "will", "with", "would", "you", "your", "yours", "yourself":
		return true
	}
	return false
}

// isVague reports whether a stem tends to frame a question rather than name its
// subject, as in "what kind of".
func isVague(stem string) bool {
	switch stem {
	case "kind", "type", "sort", "thing", "mention", "say", "tell", "describ", "like", "accord", "regard",
		"get", "go", "make", "take", "use", "happen", "recent", "current", "rememb", "know":
		return true
	}
	return false
}

// tellsTime reports whether a stem places an event in time.
func tellsTime(stem string) bool {
	switch stem {
	case "yesterday", "today", "tonight", "tomorrow", "ago", "last", "next", "recent", "sinc",
		"week", "weekend", "month", "year", "spring", "summer", "autumn", "winter",
		"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday":
		return true
	}
	return false
}

func isFirstPerson(word string) bool {
	return word == "i" || word == "my" || word == "me" || word == "we" || word == "our"
}
