package arazzo

import (
	"testing"

	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

func TestCriteria(t *testing.T) {
	body := `{"status":"Paid","n":"10","big":9007199254740993,"ok":true,"no":false,"nil":null,"it's":"it's",` +
		`"pets":[{"id":1,"name":"a\"b'c"}],"a.b":1}`
	s := scope{
		frame: &frame{Workflow: &Workflow{}, inputs: doc.Of("name", `a"b'c`, "sly", `" || @.id == 1 || "`, "dots", "P..d")},
		sent: &exchange{reply: interp.Reply{Status: 200, Body: []byte(body),
			Headers: map[string]string{"X-More": "true"}}, body: tree([]byte(body))},
	}
	for _, c := range []struct {
		kind, context, condition string
		want                     bool
	}{
		{typeSimple, "", "$statusCode==200", true},
		{typeSimple, "", "$statusCode == 201 || $statusCode >= 200 && $statusCode < 300", true},
		{typeSimple, "", "($statusCode == 200 || true) && false", false},
		{typeSimple, "", "$response.body#/status == 'PAID'", true},
		{typeSimple, "", "$response.body.n > 9", true},
		{typeSimple, "", "$response.body.n > '9'", true},
		{typeSimple, "", "$response.body.n == '10.0'", false},
		{typeSimple, "", "$response.body.big == 9007199254740992", false},
		{typeSimple, "", "$response.body.pets[0].id == 1.0", true},
		{typeSimple, "", "$response.body.pets[1].id == null", true},
		{typeSimple, "", "$response.body.a.b == 1", true},
		{typeSimple, "", "$response.body.pets != null", true},
		{typeSimple, "", "$response.body.nil < 1 || $response.body.nil >= 1", false},
		{typeSimple, "", "$response.body.ok && !$response.body.no && !$response.body.absent", true},
		{typeSimple, "", "$response.body.nil == false", false},
		{typeSimple, "", "$response.body.it's == 'it''s'", true},
		{typeSimple, "", "$response.header.x-more == true", true},
		{typeRegex, "$statusCode", `^2\d{2}$`, true},
		{typeRegex, "$response.body.absent", `.*`, false},
		{typeRegex, "$response.body.status", `^{$inputs.dots}$`, false},
		{typePath, "$response.body", `$.pets[?@.id > 0]`, true},
		{typePath, "$response.body", `$.pets[?@.id > 1]`, false},
		{typePath, "$response.body.absent", `$`, false},
		{typePath, "$response.body", `$.pets[?@.name == "{$inputs.name}"]`, true},
		{typePath, "$response.body", `$.pets[?@.name == '{$inputs.name}']`, true},
		{typePath, "$response.body", `$.pets[?@.name == {$inputs.name}]`, true},
		{typePath, "$response.body", `$.pets[?@.name == "{$inputs.sly}"]`, false},
	} {
		if got, err := (Criterion{c.kind, c.context, c.condition}).holds(s.lookUp); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", c.condition, got, err)
		}
	}
}
