// Package crash kills errand at random moments while it pays for orders, and
// checks that each order is paid once and that no record is lost. The
// end-to-end tests and the benchmarks share it; it is no part of errand's API.
package crash

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/e2e/rig"
)

// Report says where the kills fell and how the orders recovered.
type Report struct {
	Kills, Orders int
	// Kills by what the killed process had done.
	BeforeSend, BeforeEffect, AfterEffect, AfterOutput int
	// Recoveries: sent again under its key, or refused and then resolved one way or the other.
	Resent, ResolvedSucceeded, ResolvedFailed int
}

func (r Report) String() string {
	return fmt.Sprintf("%d kills over %d orders: %d with nothing sent, %d between request and effect, "+
		"%d between effect and output, %d after output; %d orders resent under their key, "+
		"%d resolved as succeeded, %d as failed", r.Kills, r.Orders, r.BeforeSend, r.BeforeEffect,
		r.AfterEffect, r.AfterOutput, r.Resent, r.ResolvedSucceeded, r.ResolvedFailed)
}

// proves reports whether kills fell at the moments that matter. Without those a run shows nothing.
func (r Report) proves() bool { return r.AfterEffect > 0 && r.Resent > 0 && r.ResolvedSucceeded > 0 }

// agent is a caller that wants each order paid, and knows only what errand prints.
type agent struct {
	door     Door
	project  *rig.Project
	provider *provider
	random   *rand.Rand
	// Of a process that does a whole job: from its start, and from its first request.
	life, lifeOnceSending span
	orders                []order
	resends               map[order]int // how often it has told errand that an order was not paid
	Report
}

// Run pays for orders through a door until at least that many processes have
// been killed, and returns the first broken promise. The seed fixes each kill's
// share of a process's life; what the process is doing by then is up to the scheduler.
func Run(ctx context.Context, r *rig.Rig, door Door, kills int, seed uint64) (Report, error) {
	project, err := r.Project()
	if err != nil {
		return Report{}, err
	}
	a := &agent{door: door, project: project, provider: newProvider(), random: rand.New(rand.NewPCG(seed, 0)),
		resends: map[order]int{}}
	defer a.provider.Close()
	if err := setUp(ctx, project, a.provider.URL); err != nil {
		return a.Report, err
	}
	for n := 0; a.Kills < kills || !a.proves(); n++ {
		if a.Kills > kills+2000 {
			return a.Report, fmt.Errorf("the kills missed the moments that matter: %v", a.Report)
		}
		j := &job{receipts: map[order]string{}}
		for range door.orders {
			j.orders = append(j.orders, order(a.Orders))
			a.Orders++
		}
		a.orders = append(a.orders, j.orders...)
		// Spared jobs keep the measure of a life true as the machine's load changes.
		if err := a.finish(ctx, j, n < 3 || n%11 == 0); err != nil {
			return a.Report, fmt.Errorf("%s, orders %v, seed %d: %w", door.Name, j.orders, seed, err)
		}
	}
	return a.Report, a.verify(ctx)
}

// finish asks for the same job until it has every order's receipt.
func (a *agent) finish(ctx context.Context, j *job, spared bool) error {
	var before tally
	for try := range 40 {
		// Every process is aimed at, those that recover from a kill too. Some end before their moment.
		when := a.oneOf(anyMoment, anyMoment, onceSending)
		if spared {
			when = measure
		} else if try >= 30 { // the machine has slowed down since it was measured
			when = spare
		}
		run, err := a.run(ctx, when, a.door.command(j))
		if err != nil {
			return err
		}
		// A caller that has read a whole answer has it, however the process ended.
		refused, err := a.door.read(j, run)
		if err != nil {
			return fmt.Errorf("%w, from %v", err, run)
		}
		after, err := a.compare(ctx, j)
		if err != nil {
			return fmt.Errorf("%w, after %v", err, run)
		}
		if run.Exit < 0 {
			a.countKill(before, after, j.done())
		}
		before = after
		switch {
		case j.done():
			a.Resent += after.resent
			return nil
		case refused:
			if err := a.settle(ctx); err != nil {
				return fmt.Errorf("%w, after %v", err, run)
			}
		case run.Exit >= 0:
			return fmt.Errorf("want every receipt, or a refusal, from %v", run)
		}
	}
	return errors.New("no result from 10 processes that were spared")
}

// A tally is what the provider has seen of a job.
type tally struct{ requests, effects, resent int }

// compare holds what the caller has been told against what the provider has done.
func (a *agent) compare(ctx context.Context, j *job) (t tally, err error) {
	if err := a.provider.awaitRest(ctx); err != nil {
		return t, err
	}
	for _, o := range j.orders {
		requests, receipts := a.provider.holds(o)
		got, answered := j.receipts[o]
		switch {
		case len(receipts) > 1:
			return t, fmt.Errorf("%v is paid %d times", o, len(receipts))
		case answered && !slices.Contains(receipts, got):
			return t, fmt.Errorf("the receipt of %v is %s, but the provider holds %v", o, got, receipts)
		case !o.keyed() && requests > 1+a.resends[o]:
			return t, fmt.Errorf("%v was sent again with no key, and nobody had settled it", o)
		case o.keyed() && requests > 1:
			t.resent++
		}
		t.requests += requests
		t.effects += len(receipts)
	}
	return t, nil
}

func (a *agent) countKill(before, after tally, printed bool) {
	a.Kills++
	switch {
	case printed:
		a.AfterOutput++
	case after.requests == before.requests:
		a.BeforeSend++
	case after.effects > before.effects:
		a.AfterEffect++
	default:
		a.BeforeEffect++
	}
}

// An aim says when a process is killed.
type aim int

const (
	spare aim = iota
	// measure spares it too, and notes how long it lives.
	measure
	anyMoment
	// onceSending counts from its first request, so that kills are not all spent on a process's start.
	onceSending
)

func (a *agent) run(ctx context.Context, aim aim, c command) (rig.Run, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	asked, start := make(chan time.Time, 1), time.Now()
	a.provider.whenAsked(func() { asked <- time.Now() })
	process, err := c.start(ctx, a.project)
	if err != nil {
		return rig.Run{}, err
	}
	switch aim {
	case anyMoment:
		defer time.AfterFunc(a.life.moment(a.random), process.kill).Stop()
	case onceSending:
		delay := a.lifeOnceSending.moment(a.random)
		go func() {
			select {
			case <-asked:
				time.AfterFunc(delay, process.kill)
			case <-ctx.Done():
			}
		}()
	}
	run := process.wait()
	if ctx.Err() != nil || run.Exit < 0 && (aim == spare || aim == measure) {
		return run, fmt.Errorf("hung or died by itself: %v", run)
	}
	if aim == measure && len(asked) > 0 {
		a.life.note(time.Since(start))
		a.lifeOnceSending.note(time.Since(<-asked))
	}
	return run, nil
}

// A span is how long something took the last few times.
type span []time.Duration

func (s *span) note(d time.Duration) { *s = append((*s)[max(0, len(*s)-4):], d) }

// moment draws evenly from a little more than the usual time, to reach the end of a slower one.
func (s *span) moment(random *rand.Rand) time.Duration {
	usual := slices.Sorted(slices.Values(*s))[len(*s)/2]
	return time.Duration(random.Float64() * 1.1 * float64(usual))
}

func (a *agent) oneOf(aims ...aim) aim { return aims[a.random.IntN(len(aims))] }

// settle is the person who looks at the provider for each unknown write that has
// no key. If `calls resolve` is killed, the next run is refused again or finds it done.
func (a *agent) settle(ctx context.Context) error {
	unknown, err := a.project.Calls(ctx, "--outcome", "unknown")
	if err != nil {
		return err
	}
	unknown = slices.DeleteFunc(unknown, func(c rig.Call) bool { return !strings.Contains(c.URL, "/keyless/") })
	if len(unknown) == 0 {
		return errors.New("refused, though no write without a key is unknown")
	}
	for _, call := range unknown {
		o := orderAt(call.URL)
		args, count := []string{"calls", "resolve", call.ID, "--failed"}, &a.ResolvedFailed
		if _, receipts := a.provider.holds(o); len(receipts) > 0 {
			args, count = append(args[:3], "--succeeded", "--data", receipts[0]), &a.ResolvedSucceeded
		} else {
			a.resends[o]++
		}
		run, err := a.run(ctx, a.oneOf(anyMoment, spare), command{args: args})
		switch {
		case err != nil:
			return err
		case run.Exit > 0:
			return fmt.Errorf("not resolved: %v", run)
		case run.Exit < 0:
			a.countKill(tally{}, tally{}, false)
		default:
			*count++
		}
	}
	return nil
}
