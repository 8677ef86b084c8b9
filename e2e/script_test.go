//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/errand/errand/e2e/rig"
)

func (u user) startScript(code string, flags ...string) *rig.Process {
	file, err := os.CreateTemp(u.Dir, "*.js")
	check(u.t, err)
	_, err = file.WriteString(code)
	check(u.t, err)
	check(u.t, file.Close())
	return u.start(append([]string{"script", file.Name()}, flags...)...)
}

// scriptWaitsForApproval is a part of TestTemporal.
func (f *workers) scriptWaitsForApproval(t *testing.T) {
	const sale = `const {name} = input;
		const [{session}] = await Promise.all([1, 2].map(n => call("till.order", {body: {name, n}})));
		log(session);
		const paid = await call("till.pay", {body: {name, session, at: Date.now(), nonce: Math.random()}})
			.catch(() => "caught");
		await call("till.mail", {body: {name, session}});
		return paid.id;`
	owner := user{f.owner.Project, t}
	for name, start := range map[string]func(*testing.T) workerReplica{
		"big-script-on-temporal": f.worker,
		"big-script-on-store":    func(t *testing.T) workerReplica { return f.start(t, "") },
	} {
		sell := func(r workerReplica, more ...string) *rig.Process {
			return r.client.startScript(sale, append(more, "--key", name, "--input", "name="+name)...)
		}
		first := start(t)
		caller := sell(first, "--wait")
		var approval []byte
		soon(t, "it asks for approval", func() bool {
			approval = regexp.MustCompile(`apr_\w+`).Find(owner.run("approvals", "list", "--json").Stdout)
			return approval != nil
		})
		check(t, caller.Kill())
		caller.Wait()
		first.Stop(os.Kill)
		f.sent(t, name, 2, 0, 0)

		next := start(t)
		if strings.HasSuffix(name, "temporal") { // there it goes on with no caller
			f.reaches(t, name, "paused")
			owner.run("approvals", "approve", string(approval))
			if history := f.history(t, f.reaches(t, name, "succeeded").ID); strings.Contains(history, "MARKED") {
				t.Errorf("a secret is in %s", history)
			}
		} else {
			owner.run("approvals", "approve", string(approval))
		}
		run := next.client.expect(0, sell(next).Wait())
		told := string(run.Stdout)
		if !strings.Contains(told, `"data":"/payments"`) || !strings.Contains(told, markedReply) {
			t.Errorf("want the payment and the log from %v", run)
		}
		f.sent(t, name, 2, 1, 1)
		next.Stop(os.Kill)
	}
}

// childrenOf returns the folders in /proc of a process's children.
func childrenOf(t *testing.T, pid int) (folders []string) {
	all, err := filepath.Glob("/proc/[0-9]*")
	check(t, err)
	for _, folder := range all {
		status, _ := os.ReadFile(folder + "/status") // it may have ended
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func TestAScriptIsKeptWithinBounds(t *testing.T) {
	t.Parallel()
	const key = "s3cr3t-0123456789"
	hold := make(chan chan struct{}, 1)
	owner := withThings(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case release := <-hold:
			<-release
		default:
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "[%q]", r.Header.Get("Authorization"))
	}), "THINGS_API_KEY="+key)
	check(t, owner.Configure("things", `{"auth":{"type":"bearer"}}`))
	token, err := teamOf(owner).Token(t.Context(), "ada", "agent")
	check(t, err)
	server, err := teamOf(owner).Serve(t.Context(), io.Discard)
	check(t, err)
	u := newUser(t, "ERRAND_URL="+server.URL, "ERRAND_TOKEN="+token)

	t.Run("it finds no file, socket, variable or secret", func(t *testing.T) {
		u, release := user{u.Project, t}, make(chan struct{})
		hold <- release
		script := u.startScript(`const names = Object.getOwnPropertyNames(globalThis).filter(name => /^[a-z_]/.test(name));
			const modules = await Promise.allSettled(["os", "std", "fs", "./things.yaml"].map(name => import(name)));
			return [names.sort(), modules.filter(m => m.value), await call("things.list")].join(" | ")`)
		soon(t, "its call arrives", func() bool { return len(hold) == 0 })
		children := childrenOf(t, server.Pid)
		if len(children) != 1 {
			t.Fatalf("the server has the children %v", children)
		}
		environment, err := os.ReadFile(children[0] + "/environ")
		if err != nil || len(environment) > 0 {
			t.Errorf("its environment is %q: %v", environment, err)
		}
		files, err := filepath.Glob(children[0] + "/fd/*")
		check(t, err)
		for _, file := range files { // Go's runtime keeps its poller and its share of the processors open
			to, _ := os.Readlink(file)
			if !regexp.MustCompile(`^(pipe:|anon_inode:|/sys/fs/cgroup/|/dev/null$)`).MatchString(to) {
				t.Errorf("it has %s open", to)
			}
		}
		close(release)
		const want = "atob,btoa,call,clearInterval,clearTimeout,console,crypto,decodeURI,decodeURIComponent,encodeURI," +
			"encodeURIComponent,escape,eval,globalThis,input,isFinite,isNaN,log,parseFloat,parseInt,performance," +
			"queueMicrotask,setInterval,setTimeout,structuredClone,undefined,unescape |  | Bearer [REDACTED]"
		if got := decode[string](t, u.finish(script, 0, "", "succeeded").Data); got != want {
			t.Errorf("it found %s", got)
		}
	})

	t.Run("it ends at each limit, and the server goes on", func(t *testing.T) {
		u := user{u.Project, t}
		endsAt := func(script *rig.Process, limit string) {
			if got := u.finish(script, 2, "validation", "failed"); !strings.Contains(got.Error, "limit of "+limit) {
				t.Errorf("want the limit of %s in %+v", limit, got)
			}
			u.exec("things.list")
		}
		endless := []*rig.Process{
			u.startScript(`for (;;) try { for (;;); } catch {}`),
			u.startScript(`Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)`), // no interrupt ends this one
		}
		soon(t, "both have begun", func() bool { return len(childrenOf(t, server.Pid)) == len(endless) })
		u.exec("things.list")
		for _, child := range childrenOf(t, server.Pid) { // the other tests need the processors
			threads, _ := os.ReadDir(child + "/task")
			for _, thread := range threads {
				id, err := strconv.Atoi(thread.Name())
				check(t, err)
				check(t, syscall.Setpriority(syscall.PRIO_PROCESS, id, 19))
			}
		}
		for code, limit := range map[string]string{
			`new Uint8Array(4e8)`: "64 MiB",
			`const all = []; for (;;) all.push("x".repeat(1e6) + all.length)`: "64 MiB",
			`const f = () => f() + 1; f()`:                                    "its stack",
			`JSON.parse("[".repeat(1e6))`:                                     "its stack",
			`for (;;) await call("things.list")`:                              "1,000 calls",
			`await new Promise(r => setTimeout(r, 1e9))`:                      "an hour",
			strings.Repeat(";", 257<<10):                                      "256 KiB",
		} {
			endsAt(u.startScript(code), limit)
		}
		for _, script := range endless {
			endsAt(script, "30 s")
		}
	})

	t.Run("it does not outlive a server that is killed", func(t *testing.T) {
		caller := user{u.Project, t}.startScript(`for (;;);`)
		var children []string
		soon(t, "it has begun", func() bool {
			children = childrenOf(t, server.Pid)
			return len(children) == 1
		})
		server.Stop(os.Kill)
		check(t, caller.Kill())
		caller.Wait()
		soon(t, "it has ended", func() bool {
			status, err := os.ReadFile(children[0] + "/status")
			return err != nil || strings.Contains(string(status), "State:\tZ")
		})
	})
}
