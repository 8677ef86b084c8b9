package manual

import (
	"fmt"
	"strings"
	"testing"
)

// guide lets a test write ~ for a backquote.
func guide(text string) Page { return parse("g.md", strings.ReplaceAll(text, "~", "`")) }

func TestGuidesCanBeFollowed(t *testing.T) {
	for _, page := range pages(t) {
		if !page.IsGuide() {
			continue
		}
		if steps, err := page.Steps(); err != nil || len(steps) == 0 {
			t.Errorf("%s has %d steps: %v", page.Name, len(steps), err)
		}
	}
}

func TestStepsOfAGuide(t *testing.T) {
	steps, err := guide(`A shop. Save it
as ~shop.mjs~:

~~~js
code
~~~

Add this to ~.errand/tooling.json~:

~~~json
"links": {}
~~~

Now add the tools of ~shop.yaml~:

~~~sh
one
two
~~~

It exits with 4:

~~~text
no
~~~

With an account:

<!-- not run: needs an account -->
~~~sh
three
~~~
`).Steps()
	var got []string
	for _, s := range steps {
		got = append(got, fmt.Sprintf("%s %t %d %d %s", s.File, s.Merge, len(s.Lines), s.Exit, s.Shown))
	}
	const want = "shop.mjs false 0 0 |.errand/tooling.json true 0 0 | false 2 4 no\n"
	if err != nil || strings.Join(got, "|") != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABlockThatNothingChecksIsCaught(t *testing.T) {
	for _, text := range []string{
		"Like this:\n\n~~~ts\ncode\n~~~", "~~~text\nout\n~~~",
		"~~~sh\na\n~~~\n~~~text\nb\n~~~\n~~~text\nc\n~~~",
		"~~~sh\na\n~~~\n<!-- not run: why -->\n~~~sh\nb\n~~~\n~~~text\nc\n~~~",
	} {
		if _, err := guide(text).Steps(); err == nil {
			t.Errorf("%q passes", text)
		}
	}
}

func TestShows(t *testing.T) {
	const printed = "{\r\n  \"id\": \"call_1\",\r\n  \"n\": [2]\r\n}\r\n"
	for shown, want := range map[string]bool{
		`{"id": "call_…", "n": [2]}`: true, `{…"n": [2]…`: true,
		`{"id": "call_…", "n": [3]}`: false, `"n": [2]`: false, `…"n"…"id"…`: false, `{"id": "call_.", …`: false,
	} {
		if Shows(shown, printed) != want {
			t.Errorf("%s: want %t", shown, want)
		}
	}
}
