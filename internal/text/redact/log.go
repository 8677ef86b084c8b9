package redact

import (
	"io"
	"strings"
)

// maskQuoted masks everything from the first double quote of a log entry to the last.
// net/http quotes whatever it logs of a peer's bytes or a request's headers. They
// may hold part of a secret, or that of a call that has ended, so no Set would do.
func maskQuoted(entry string) string {
	first, last := strings.IndexByte(entry, '"'), strings.LastIndexByte(entry, '"')
	switch {
	case first < 0:
		return entry
	case first == last:
		return entry[:first] + Mark + "\n"
	}
	return entry[:first] + Mark + entry[last+1:]
}

// Log is an output for a [log.Logger], which writes one entry at a time. It hands on each, masked by maskQuoted.
type Log func(entry string) error

func (l Log) Write(entry []byte) (int, error) { return len(entry), l(maskQuoted(string(entry))) }

// HTTPLog is an output for a logger that others use too. It masks only the entries of net/http's client.
type HTTPLog struct{ To io.Writer }

func (l HTTPLog) Write(entry []byte) (int, error) {
	text := string(entry)
	for _, start := range []string{"Unsolicited response", "http2: ", "net/http: "} {
		if i := strings.Index(text, start); i >= 0 {
			text = text[:i] + maskQuoted(text[i:])
		}
	}
	_, err := io.WriteString(l.To, text)
	return len(entry), err
}
