// Package simulation has what ERRAND_DEMO, ERRAND_RECORD, ERRAND_REPLAY and ERRAND_FAULTS ask for, and the counts
// that the processes of one test share. engine/simcall acts on them.
package simulation

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
)

// The variables.
const (
	DemoVariable   = "ERRAND_DEMO"
	RecordVariable = "ERRAND_RECORD"
	ReplayVariable = "ERRAND_REPLAY"
	FaultsVariable = "ERRAND_FAULTS"
)

// Settings are the four variables. The zero value is none of them.
type Settings struct {
	Demo bool
	// Record and Replay are absolute paths.
	Record, Replay string
	Faults         Faults
}

// FromEnv reads the variables. Its error is of the category config.
func FromEnv() (s Settings, err error) {
	demo := variable(DemoVariable)
	if s.Demo = isYes(demo); !s.Demo && demo != "" {
		return s, fault.Hinted(fault.New(fault.Config, "%s is %.40q, which is neither on nor off", DemoVariable, demo),
			"set it to 1 or to 0")
	}
	if s.Record, err = tapePath(RecordVariable); err != nil {
		return s, err
	}
	if s.Replay, err = tapePath(ReplayVariable); err != nil {
		return s, err
	}
	if s.Faults, err = ParseFaults(variable(FaultsVariable)); err != nil {
		return s, err
	}
	sources := slices.DeleteFunc(s.Names(), func(name string) bool { return name == FaultsVariable })
	if len(sources) > 1 {
		return s, fault.Hinted(fault.New(fault.Config, "%s cannot be set together", strings.Join(sources, " and ")),
			"keep one: replies come from the descriptions, from the provider while a tape is recorded, or from a tape")
	}
	return s, nil
}

// variable returns "" for one that is turned off in any of the usual ways. Windows' set and Docker's env files
// leave quotes in a value.
func variable(name string) string {
	value := strings.Trim(strings.TrimSpace(os.Getenv(name)), `"'`)
	if slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(value)) {
		return ""
	}
	return value
}

func isYes(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}

func tapePath(name string) (string, error) {
	value := variable(name)
	if isYes(value) {
		return "", fault.Hinted(fault.New(fault.Config, "%s is %q, but it names a file", name, value),
			"set it to a path, as in %s=tapes/refund.json", name)
	} else if value == "" {
		return "", nil
	}
	return filepath.Abs(value)
}

// Offline reports whether replies are simulated, so that no call is real.
func (s Settings) Offline() bool { return s.Demo || s.Replay != "" }

// Active reports whether any variable is set.
func (s Settings) Active() bool { return s.Offline() || s.Record != "" || len(s.Faults) > 0 }

// Values has each variable that is set. A tape has only its name, which is the same on another machine.
func (s Settings) Values() url.Values {
	values := url.Values{}
	if s.Demo {
		values.Set(DemoVariable, "1")
	}
	for name, path := range map[string]string{RecordVariable: s.Record, ReplayVariable: s.Replay} {
		if path != "" {
			values.Set(name, filepath.Base(path))
		}
	}
	if len(s.Faults) > 0 {
		values.Set(FaultsVariable, s.Faults.String())
	}
	return values
}

// Names lists the variables that are set.
func (s Settings) Names() []string {
	values := s.Values()
	return slices.DeleteFunc([]string{DemoVariable, RecordVariable, ReplayVariable, FaultsVariable},
		func(name string) bool { return !values.Has(name) })
}

// Notice says for a person what the variables do, or is empty.
func (s Settings) Notice() string {
	var said []string
	const apart = ": calls are simulated, and their records and connections are kept apart from real ones"
	switch {
	case s.Demo:
		said = append(said, DemoVariable+" is set"+apart)
	case s.Replay != "":
		said = append(said, ReplayVariable+" names "+s.Replay+apart)
	case s.Record != "":
		said = append(said, RecordVariable+" is set: calls are real, and are also written to "+s.Record)
	}
	if len(s.Faults) > 0 {
		said = append(said, FaultsVariable+" makes requests fail: "+s.Faults.String())
	}
	return strings.Join(said, "; ")
}

// Grant returns an error unless a server with these settings does all that a client's Values ask for.
func (s Settings) Grant(wanted url.Values) error {
	own := s.Values()
	for name := range wanted {
		if wanted.Get(name) != own.Get(name) {
			return NotOnServer(name)
		}
	}
	return nil
}

// NotOnServer is the error of a client that has a variable which its server does not.
func NotOnServer(name string) error {
	e := fault.New(fault.Config, "nothing was sent: %.80s is set here, and the server does not have the same setting",
		name)
	return fault.Hinted(e, "start a server for the test with the same variables, or unset ERRAND_URL to run the test "+
		"on this machine")
}

// Folder is where simulated calls have their records, under a home.
func Folder(home string) string { return filepath.Join(home, "simulated") }
