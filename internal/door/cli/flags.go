package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/screen"
)

// span is a duration flag that also takes days, as in 30d.
type span time.Duration

func (s *span) Set(text string) error {
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/unit {
		return errors.New("write it like 30d, 12h or 90s")
	}
	*s = span(d * unit)
	return nil
}

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return time.Duration(*s).String()
}

func (*span) Type() string { return "duration" }

// rowLimit is a flag for how many rows to show, where 0 is all.
type rowLimit int

func (m *rowLimit) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return errors.New("give a whole number, or 0 for all")
	}
	*m = rowLimit(n)
	return nil
}

func (m *rowLimit) String() string { return strconv.Itoa(int(*m)) }

func (*rowLimit) Type() string { return "number" }

// notEmpty refuses a flag that was given no text. An unset shell variable must not quietly drop what it stands for.
func notEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fault.New(fault.Validation, "--%s is empty", name)
		}
	}
	return nil
}

// limit is the flag's value, or 0 if it was left alone where a reader would not know that rows are missing.
func (m rowLimit) limit(cmd *cobra.Command, needsAll bool) int {
	if needsAll && !cmd.Flags().Changed("limit") {
		return 0
	}
	return int(m)
}

// needs is cobra's argument count check, saying what is wanted. A most of 0 is any number.
func needs(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most > 0 && len(args) > most {
			return fmt.Errorf("%s takes %s; it got %s", cmd.Name(), what, screen.Count(len(args), "argument", "arguments"))
		}
		return nil
	}
}
