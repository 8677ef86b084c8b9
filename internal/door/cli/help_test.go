package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandIsUnderOneTask(t *testing.T) {
	var grouped, all []string
	for _, task := range Tasks() {
		grouped = append(grouped, task.Commands...)
	}
	for _, cmd := range Tree().Commands() {
		if cmd.IsAvailableCommand() {
			all = append(all, cmd.Name())
		}
	}
	if slices.Sort(grouped); !slices.Equal(grouped, all) {
		t.Errorf("Tasks has %v, and the commands are %v", grouped, all)
	}
}

func TestHelpIsByTask(t *testing.T) {
	for line, want := range map[string]string{
		"":            "Make calls:\n  exec        Call an enabled tool\n  script ",
		"--help":      "Make calls:\n  exec        Call an enabled tool\n  script ",
		"help":        "Make calls:\n  exec        Call an enabled tool\n  script ",
		"help policy": "Available Commands:\n  add ",
		"exec --help": "--dry-run",
	} {
		var out bytes.Buffer
		a := &app{stdout: &out, stderr: &out}
		exit := a.run(t.Context(), append([]string{}, strings.Fields(line)...))
		if exit != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("errand %s: exit %d:\n%s", line, exit, &out)
		}
	}
}
