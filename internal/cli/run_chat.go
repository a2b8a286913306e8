package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/agent"
	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/fence"
)

// maxChatLine is the longest line that a chat takes, in bytes.
const maxChatLine = 4 << 20

func (a *app) chatCommand() *cobra.Command {
	var flags agentFlags
	var resume string
	cmd := &cobra.Command{
		Use:   "chat [AGENT.md | --resume SESSION]",
		Short: "Talk to an agent that has a memory, behind the firewall",
		Long:  "Each line is one message. /exit, Ctrl-D or Ctrl-C ends the chat, which can be resumed.",
		Args:  cobra.MaximumNArgs(1),
		Example: `  memmoat chat
  memmoat chat helper.md --client claude-desktop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if resume != "" && len(args) > 0 {
				return errors.New("a resumed chat keeps its agent: give a file or --resume, not both")
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			r, err := a.takeRun(cmd, flags, strings.Join(args, ""), resume)
			if err != nil {
				return err
			}
			err = r.end(ctx, agent.Done, r.converse(ctx))
			r.say("To go on: memmoat chat --resume %s", r.run.ID)
			return err
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVar(&resume, "resume", "", "go on with this `SESSION`")
	return cmd
}

func (r *liveRun) converse(ctx context.Context) error {
	keys := r.keyboard(ctx)
	interactive := isTerminal(r.stdin) && isTerminal(r.stderr)
	var ask approval.Asker
	if interactive {
		ask = func(ctx context.Context, gate api.Gate) *api.DecideRequest { return r.askInChat(ctx, keys, gate) }
		r.say("Talking to %s. /exit ends.", r.model)
	}
	chat, err := r.open(ctx, ask)
	if err != nil {
		return err
	}
	defer chat.Close()
	for {
		if interactive {
			fmt.Fprint(r.stderr, "> ")
		}
		line, ok := keys.next(ctx)
		switch {
		case !ok && ctx.Err() == nil:
			return keys.scanner.Err()
		case !ok || line == "/exit" || line == "/quit":
			return nil
		case line == "":
			continue
		}
		if err := r.exchange(ctx, chat, line); err != nil && (!interactive || ctx.Err() != nil) {
			return err
		} else if err != nil {
			fmt.Fprintln(r.stderr, "memmoat:", fence.Block(err.Error()))
		}
	}
}

func (r *liveRun) exchange(ctx context.Context, chat *agent.Chat, line string) error {
	defer r.endLine()
	if err := chat.Ask(ctx, line); err != nil {
		return err
	}
	report, err := chat.Reply(ctx)
	if err != nil {
		return err
	}
	if len(report.Held) > 0 {
		r.footer(report.Trust, report.Cost, report.Held)
	}
	return r.show(report, func(*printer) {})
}

// askInChat wants the gate's id typed back, so that a "yes" typed ahead for the
// model approves nothing.
func (r *liveRun) askInChat(ctx context.Context, keys keyboard, gate api.Gate) *api.DecideRequest {
	fmt.Fprintf(r.stderr, "%s\n\nType %s to approve it once, or anything else to deny: ", approval.Question(gate), gate.ID)
	line, ok := keys.next(ctx)
	if !ok {
		fmt.Fprintln(r.stderr)
		return nil
	}
	return &api.DecideRequest{Approve: strings.EqualFold(line, gate.ID)}
}

// A keyboard reads standard input apart, so that a wait for it can be given up.
type keyboard struct {
	lines   chan string
	scanner *bufio.Scanner
}

func (a *app) keyboard(ctx context.Context) keyboard {
	k := keyboard{make(chan string), bufio.NewScanner(a.stdin)}
	k.scanner.Buffer(nil, maxChatLine)
	go func() {
		defer close(k.lines)
		for k.scanner.Scan() {
			select {
			case k.lines <- strings.Trim(k.scanner.Text(), " \t\uFEFF"):
			case <-ctx.Done():
				return
			}
		}
	}()
	return k
}

func (k keyboard) next(ctx context.Context) (line string, ok bool) {
	select {
	case line, ok = <-k.lines:
	case <-ctx.Done():
	}
	return line, ok
}
