package request

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

const upload = `{"type":"object","properties":{"file":` + fileSchema + `,"more":{"type":"array","items":` + fileSchema + `},
	"note":{"type":"string"},"meta":{"type":"object"}}}`

func TestMultipartReachesAServerTheSameEachTime(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.png", "\x00\xff\r\n--")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parts, err := r.MultipartReader()
		for err == nil {
			part, next := parts.NextPart()
			if err = next; err == nil {
				data, _ := io.ReadAll(part)
				fmt.Fprintf(w, "%s %s %s %q\n", part.FormName(), part.FileName(), part.Header.Get(contentType), data)
			}
		}
		fmt.Fprint(w, err)
	}))
	defer server.Close()
	c := bind(t, op("POST /u", body(multipartType, upload)), object(t, `{"file":"@a.png","note":"@a.png","meta":{"k":1},
		"more":["a.png",{"$text":"hi","filename":"b\"\r\n","content_type":"text/csv"}]}`), Options{})
	w, err := c.Encode(server.URL, Extra{tool.InBody, "key", "k"})
	if err != nil {
		t.Fatal(err)
	}
	req, err := w.Request(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	resp, err := server.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	const want = `file a.png image/png "\x00\xff\r\n--"
note   "@a.png"
meta  application/json "{\"k\":1}"
more a.png image/png "\x00\xff\r\n--"
more b%22%0D%0A text/csv "hi"
key   "k"
EOF`
	if got, _ := io.ReadAll(resp.Body); string(got) != want {
		t.Errorf("the server saw\n%s", got)
	}
	again, _ := req.GetBody()
	if data, _ := io.ReadAll(again); string(data) != sentBody(t, w) {
		t.Error("the body differs between attempts")
	}
	if got := doc.Marshal(w.Preview()); !strings.HasPrefix(string(got), `{"file":{"$file":"a.png","bytes":6},"note":"@a.png"`) {
		t.Errorf("preview %s", got)
	}
}

func TestAFileSelectsTheBodyThatTakesIt(t *testing.T) {
	tl := op("POST /u", body(jsonType, `{"properties":{"note":{}}}`), body(multipartType, upload), body(binaryType, fileSchema))
	for args, want := range map[string]string{
		`{"note":{"$text":"x"}}`: jsonType,
		`{"file":{"$text":"x"}}`: multipartType,
		`{"body":{"$text":"x"}}`: binaryType,
	} {
		if got := encode(t, bind(t, tl, object(t, args), Options{})).Header.Get(contentType); httptext.MediaType(got) != want {
			t.Errorf("%s is sent as %s", args, got)
		}
	}
}

func TestAChangedFileIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a", "first")
	c := bind(t, op("PUT /u", body(binaryType, "")), object(t, `{"body":"a"}`), Options{})
	w := encode(t, c)
	if got := sentBody(t, w); got != "first" {
		t.Fatalf("sent %q", got)
	}
	req, _ := w.Request(t.Context())
	defer req.Body.Close()
	if _, err := req.Body.Read(make([]byte, 2)); err != nil {
		t.Fatal(err)
	}
	write(t, "a", "second")
	rest, midway := io.ReadAll(req.Body)
	_, later := w.Request(t.Context())
	_, digested := c.Digest()
	for _, err := range []error{midway, later, digested} {
		if err == nil || !strings.Contains(err.Error(), "changed") || len(rest) > 0 {
			t.Errorf("read %q, error %v", rest, err)
		}
	}
}

func TestDigestFollowsContents(t *testing.T) {
	t.Chdir(t.TempDir())
	sum := func(path, content string) string {
		write(t, path, content)
		return digest(t, bind(t, op("POST /u", body(multipartType, upload)), doc.Of("file", path), Options{}))
	}
	first := sum("a", "x")
	if first != sum("./a", "x") || first == sum("a", "y") || first == sum("b", "x") {
		t.Error("the digest must follow a part's contents and name, and not its folder")
	}
}

func TestBadFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	tl := op("POST /u", body(multipartType, upload))
	for spec, want := range map[string]string{
		`"absent"`:                              `names the file "absent", which cannot be read`,
		`"."`:                                   "not a regular file",
		`{"$base64":"!"}`:                       "illegal base64",
		`{"$file":1}`:                           "must have a string as $file",
		`{"$file":"a","$text":"b"}`:             "only one of",
		`{"$text":"","file_name":"b"}`:          `did you mean "filename"?`,
		`{"$text":"","content_type":"a/b\r\n"}`: "must have a media type",
	} {
		if got := problems(t, tl, `{"file":`+spec+`}`, Options{}); !strings.HasPrefix(got, "body.file ") || !strings.Contains(got, want) {
			t.Errorf("%s: %s", spec, got)
		}
	}
	write(t, "a", "x")
	confined := Options{Open: func(string) (*os.File, error) { return nil, errors.New("outside the project") }}
	if got := problems(t, tl, `{"file":"a"}`, confined); !strings.HasSuffix(got, "outside the project") {
		t.Errorf("got %s", got)
	}
}
