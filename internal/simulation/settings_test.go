package simulation_test

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/simulation"
)

func TestVariablesAsPeopleTypeThem(t *testing.T) {
	for want, cases := range map[string][][4]string{ // demo, record, replay, faults
		"":              {{}, {"0"}, {"false"}, {" Off "}, {"NO"}, {`""`}, {"", "0", "false", " , "}},
		"ERRAND_DEMO=1": {{"1"}, {"true"}, {"True"}, {"yes\r"}, {`"1"`}, {"1 ", "off"}},
		"ERRAND_FAULTS=a.%2A%3Dreset%401&ERRAND_REPLAY=t.json": {
			{"0", "", "tapes/t.json", "a.*=reset"}, {"", "", "'t.json'", "'a.* = Reset @ 1,'\r\n"},
		},
		"error: ERRAND_DEMO is \"2\", which is neither on nor off":      {{"2"}},
		"error: ERRAND_REPLAY is \"true\", but it names a file":         {{"", "", "true"}},
		"error: ERRAND_DEMO and ERRAND_REPLAY cannot be set together":   {{"1", "", "t"}},
		"error: ERRAND_RECORD and ERRAND_REPLAY cannot be set together": {{"", "t", "t"}},
	} {
		for _, values := range cases {
			for i, name := range []string{"DEMO", "RECORD", "REPLAY", "FAULTS"} {
				t.Setenv("ERRAND_"+name, values[i])
			}
			settings, err := simulation.FromEnv()
			got := settings.Values().Encode()
			if err != nil {
				got = "error: " + err.Error()
			}
			if got != want {
				t.Errorf("%q gives %s, want %s", values, got, want)
			}
		}
	}
}

func TestWhichRequestMeetsWhichFault(t *testing.T) {
	faults, err := simulation.ParseFaults("shop.pay=lose-reply, shop.*=503@1-2\nshop.pay=timeout@4,mail.*=reset@*")
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]string{
		"shop.pay": "lose-reply 503  timeout ", "shop.list": "503 503   ", "mail.send": "reset reset reset reset reset",
		"other": "    ",
	} {
		var met []string
		for n := 1; n <= 5; n++ {
			met = append(met, faults.At(id, n).Kind)
		}
		if got := strings.Join(met, " "); got != want {
			t.Errorf("%s meets %q, want %q", id, got, want)
		}
	}
}

var badFaults = map[string]string{
	"a": "no =", "=reset": "a tool's id", "a b=reset": "a tool's id", "a=": "the fault must be", "a=200": "400 to 599",
	"a=lose_reply": "lose-reply", "a=reset@0": "counting from 1", "a=reset@": "counting from 1",
	"a=reset@3-2": "counting from 1", "a=reset@1;b=503": "counting from 1", "a=reset b=503": "the fault must be",
	"a=reset@99999999999999999999": "counting from 1", strings.Repeat("a=reset,", 101): "limit of 100",
}

func TestBadFaultsNameTheirCause(t *testing.T) {
	for text, want := range badFaults {
		if _, err := simulation.ParseFaults(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzFaults(f *testing.F) {
	f.Add("shop.pay=lose-reply, shop.*=503@1-2\nshop.pay=timeout@4,mail.*=reset@*")
	for text := range badFaults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		faults, err := simulation.ParseFaults(text)
		if err != nil {
			if fault.From(err, fault.Internal).Category != fault.Config {
				t.Fatalf("%v is not exit 2", err)
			}
			return
		}
		if again, err := simulation.ParseFaults(faults.String()); err != nil || again.String() != faults.String() {
			t.Fatalf("%q is written as %q, which is read as %q, %v", text, faults, again, err)
		}
	})
}
