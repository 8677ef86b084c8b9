package tape_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/tape"
)

// A tape is refused with exit 2, or else each of its requests is found and can be answered.
func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	for text := range damaged {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := tape.Parse("t.json", text)
		if err != nil {
			if fault.From(err, fault.Internal).Category != fault.Config {
				t.Fatalf("%v is not exit 2", err)
			}
			return
		}
		parsed.Nearest(asking(`{}`))
		for i, x := range parsed.Exchanges {
			if parsed.Find(x) == nil || x.NoReply == "" && len(x.Messages("http://h", time.Now())) == 0 {
				t.Fatalf("exchanges[%d] cannot be replayed", i)
			}
		}
	})
}

// Whatever is sent and answered, the tape can be read and the request finds it.
func FuzzRecord(f *testing.F) {
	f.Add(`{"password":"x","at":"2030-01-02T03:04:05Z"}`, `{"a":"http://h/?token=1"}`, "application/json")
	f.Add("\xff", "\xfe\xff\x00a", "text/plain; charset=utf-16")
	f.Fuzz(func(t *testing.T, sent, answered, contentType string) {
		x := asking(sent)
		x.Request = tape.WithoutClock(x.Request, time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
		reply := tape.Message{Status: 200, Header: http.Header{"Content-Type": {contentType}}, Body: []byte(answered)}
		x.Reply = (&tape.Scrubber{Origin: "http://h"}).Keep(reply, false)
		if read := (&tape.Tape{Exchanges: []*tape.Exchange{saved(t, x)}}); read.Find(asking(sent)) == nil {
			t.Fatal(read.Nearest(asking(sent)))
		}
	})
}
