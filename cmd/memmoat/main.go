// Command memmoat is a firewall for AI-agent memory.
package main

import (
	"os"

	"memmoat/internal/cli"
)

func main() { os.Exit(cli.Main()) }
