//go:build unix

package fence

import "testing"

func TestANameInAdviceIsNeitherACommandNorAnOption(t *testing.T) {
	for name, want := range map[string]string{"create_issue": "a create_issue", "x;touch 'y'": `a 'x;touch '\''y'\'''`, "--flagged": "-- a --flagged"} {
		if got := Arguments("a", name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
