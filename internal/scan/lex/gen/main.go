// Gen packs the word lists as lexicon.bin. Run it with go generate, then train again.
package main

import (
	"log"
	"os"

	"memmoat/internal/scan/lex"
)

func main() {
	packed, err := lex.Compile(os.DirFS("words"))
	if err == nil {
		err = os.WriteFile("lexicon.bin", packed, 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}
