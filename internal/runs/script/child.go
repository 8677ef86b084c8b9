package script

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"modernc.org/quickjs"

	"github.com/errand/errand/internal/self"
)

var (
	//go:embed runtime.js
	runtimeJS string
	//go:embed globals.js
	globalsJS string
)

// A child is taken over while this package is initialised, and never reaches
// main. No later moment would work for a program that only imports the library.
// In any other process this does nothing.
var _ = serveIfChild()

func serveIfChild() bool {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		return false
	}
	self.BecomeChild()
	debug.SetMaxStack(256 << 20) // QuickJS stops a recursion well before this
	time.Local = time.UTC
	_ = os.Setenv("TZ", "UTC0") // for QuickJS's C library, so that every replica has the same local time
	lines := make(chan string)
	go serve(lines)
	for stdin := bufio.NewReader(os.Stdin); ; {
		line, err := stdin.ReadString('\n')
		if err != nil {
			os.Exit(0) // the parent is gone, and with it the time limit
		}
		lines <- line
	}
}

// serve gives the script a turn for each line, which starts with the time that it has left.
func serve(lines <-chan string) {
	send := newSender()
	vm, turn, err := newVM(send)
	for err == nil {
		left, text, _ := strings.Cut(<-lines, " ")
		nanoseconds, _ := strconv.ParseInt(left, 10, 64) // the parent wrote it
		limit := time.AfterFunc(time.Duration(nanoseconds), vm.Interrupt)
		err = takeTurn(vm, turn, text)
		limit.Stop()
	}
	last := &thrown{Text: err.Error()}
	if e, ok := errors.AsType[*quickjs.Error](err); ok {
		if e.Name == "" { // there was no room to make the error
			last.Text = outOfMemory
		}
		if frame := regexp.MustCompile(`<input>:(\d+)`).FindStringSubmatch(e.Stack); frame != nil {
			last.Line, _ = strconv.Atoi(frame[1])
		}
	}
	text, _ := json.Marshal(message{End: &turnEnd{Threw: last}}) // plain data always marshals
	send(string(text), false)
	os.Exit(0)
}

// newVM returns a VM with no module loader, and the function that runtime.js evaluates to.
func newVM(send sender) (vm *quickjs.VM, turn quickjs.Value, err error) {
	if vm, err = quickjs.NewVM(); err != nil {
		return nil, turn, err
	}
	vm.SetMemoryLimit(maxMemory)
	// The runtime takes these two out of the script's reach.
	err = errors.Join(vm.RegisterFunc("send", send, false), vm.RegisterFunc("parseURL", parseURL, false))
	if err == nil {
		_, err = vm.Eval(globalsJS, quickjs.EvalGlobal)
	}
	if err == nil {
		turn, err = vm.EvalValue(runtimeJS, quickjs.EvalGlobal)
	}
	return vm, turn, err
}

// sender writes a message. One that is sure to be followed by more waits for them, so that the parent wakes once.
type sender func(text string, more bool)

func newSender() sender {
	out := bufio.NewWriter(os.Stdout)
	return func(text string, more bool) {
		fmt.Fprint(out, messageMark, text, "\n")
		if !more {
			_ = out.Flush() // a parent that has gone ends the input too
		}
	}
}

func takeTurn(vm *quickjs.VM, turn quickjs.Value, input string) error {
	if _, err := turn.Call(quickjs.UndefinedValue, input); err != nil {
		return err
	}
	for jobs := 1; jobs > 0; {
		var err error
		jobs, err = vm.ExecutePendingJobs()
		// Any other error says only that it has run as many jobs as it does at one go.
		if _, thrown := errors.AsType[*quickjs.Error](err); thrown {
			return err
		}
	}
	_, err := turn.Call(quickjs.UndefinedValue)
	return err
}
