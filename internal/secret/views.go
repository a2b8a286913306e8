package secret

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"strconv"
	"strings"
)

// MaxDepth is how many layers of encoding Views takes off.
const MaxDepth = 3

const (
	minEncoded = 8 // the shortest run that is tried as base64 or hex
	minDecoded = 6 // the shortest stretch of printable bytes that is kept from one
)

// Views yields a call's argument values as they might hide a secret: each one
// and all of them joined, plain and with up to MaxDepth layers of URL, base64
// and hex encoding taken off. Its work is linear in the size of the values.
func Views(values []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, value := range values {
			if !unwrap(value, MaxDepth, yield) {
				return
			}
		}
		if len(values) > 1 {
			unwrap(strings.Join(values, ""), MaxDepth, yield)
		}
	}
}

func unwrap(text string, depth int, yield func(string) bool) bool {
	if text == "" {
		return true
	}
	if !yield(text) {
		return false
	}
	return depth == 0 ||
		unwrap(percentDecoded(text), depth-1, yield) &&
			unwrap(base64Decoded(text), depth-1, yield) &&
			unwrap(hexDecoded(text), depth-1, yield)
}

// percentDecoded returns "" if text has no escape. Unlike net/url it passes
// over a malformed one, or a stray % would hide all the others.
func percentDecoded(text string) string {
	var out []byte
	copied := 0
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '%')
		if at += i + 1; i < 0 || at+2 > len(text) {
			break
		}
		if span(text[:at+2], at, hexDigit) == at+2 {
			b, _ := strconv.ParseUint(text[at:at+2], 16, 8)
			out = append(append(out, text[copied:at-1]...), byte(b))
			copied = at + 2
		}
	}
	if out == nil {
		return ""
	}
	return string(out) + text[copied:]
}

// base64Decoded returns the printable stretches in every run of either base64
// alphabet, at each of the four alignments.
func base64Decoded(text string) string {
	var out, run, decoded []byte
	for at := 0; at < len(text); at++ {
		if end := span(text, at, inKey); end-at < minEncoded {
			at = end
			continue
		}
		for run = run[:0]; at < len(text) && (classes[text[at]]&inKey != 0 || text[at] == '\n' || text[at] == '\r'); at++ {
			switch c := text[at]; c {
			case '-':
				run = append(run, '+')
			case '_':
				run = append(run, '/')
			case '\n', '\r':
			default:
				run = append(run, c)
			}
		}
		for shift := 0; shift < 4 && len(run)-shift >= minEncoded; shift++ {
			aligned := run[shift:]
			if len(aligned)%4 == 1 {
				aligned = aligned[:len(aligned)-1]
			}
			decoded, _ = base64.RawStdEncoding.AppendDecode(decoded[:0], aligned) // cannot fail on these bytes
			out = appendPrintable(out, decoded)
		}
	}
	return string(out)
}

// hexDecoded does for hex what base64Decoded does, also as 41:42, 41 42 and \x41\x42.
func hexDecoded(text string) string {
	var out, run, decoded []byte
	for at := 0; at < len(text); at++ {
		for run = run[:0]; ; {
			end := span(text, at, hexDigit)
			run = append(run, text[at:end]...)
			gap := 0
			if end-at >= 2 && (end-at)%2 == 0 {
				gap = hexGap(text[end:])
			}
			if at = end + gap; gap == 0 {
				break
			}
		}
		for shift := 0; shift < 2 && len(run)-shift >= 2*minDecoded; shift++ {
			decoded, _ = hex.AppendDecode(decoded[:0], run[shift:]) // an odd last digit is dropped
			out = appendPrintable(out, decoded)
		}
	}
	return string(out)
}

func hexGap(text string) int {
	switch {
	case strings.HasPrefix(text, `\x`):
		return 2
	case text != "" && strings.IndexByte(" :-.,\n", text[0]) >= 0:
		return 1
	}
	return 0
}

// appendPrintable appends each long enough stretch of printable ASCII as a line.
func appendPrintable(out, decoded []byte) []byte {
	length := 0
	for i, b := range decoded {
		if length >= minDecoded && printable[b] == 0 {
			out = append(append(out, decoded[i-length:i]...), '\n')
		}
		length = (length + 1) * int(printable[b]) // no branch: random bytes would mispredict it
	}
	if length >= minDecoded {
		out = append(append(out, decoded[len(decoded)-length:]...), '\n')
	}
	return out
}

var printable = func() (table [256]uint8) {
	for b := ' '; b <= '~'; b++ {
		table[b] = 1
	}
	table['\t'], table['\n'], table['\r'] = 1, 1, 1
	return table
}()
