//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// callOverMCP uses every tool of `mcp serve`, in both modes, against the provider that echoes the secret.
func callOverMCP(u user) {
	for _, mode := range []string{"search", "direct"} {
		ctx, cancel := context.WithTimeout(u.t.Context(), 2*time.Minute)
		var stderr, traffic bytes.Buffer
		cmd := u.Command(ctx, "mcp", "serve", "--tools", mode)
		cmd.Stderr = &stderr
		transport := &sdk.LoggingTransport{Transport: &sdk.CommandTransport{Command: cmd}, Writer: &traffic}
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(ctx, transport, nil)
		check(u.t, err)
		unused := map[string]bool{}
		for tool, err := range session.Tools(ctx, nil) {
			check(u.t, err)
			unused[tool.Name] = true
		}
		useMCPTools(u, mode, func(name, args string) string {
			delete(unused, name)
			result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
			check(u.t, err)
			text, _ := json.Marshal(result)
			return string(text)
		})
		check(u.t, session.Close())
		cancel()
		if len(unused) > 0 {
			u.t.Errorf("these tools were not tried: %v", unused)
		}
		if holdsMark(traffic.Bytes()) || holdsMark(stderr.Bytes()) {
			u.t.Errorf("the secret is in what mcp serve wrote: %s %s", &traffic, &stderr)
		}
	}
}

func useMCPTools(u user, mode string, call func(name, args string) string) {
	exec := func(tool, args string) string {
		if mode == "direct" {
			return call(strings.ReplaceAll(tool, ".", "_"), args)
		}
		return call("errand_exec", `{"tool":"`+tool+`","args":`+args+`}`)
	}
	masked := func(text string) string {
		if !strings.Contains(text, "[REDACTED]") {
			u.t.Errorf("nothing was masked in %.500s", text)
		}
		return text
	}
	if mode == "search" {
		call("errand_discover", `{"intent":"create a thing"}`)
		for _, status := range []string{"302", "401", "404", "503", "0"} {
			exec("things.list", `{"headers":{"X-Status":"`+status+`"}}`)
			exec("things.create", `{"body":{"n":100`+status+`},"headers":{"X-Status":"`+status+`"}}`)
		}
		// The write whose reply was lost: its kept request, a look for it, and a look-alike of it.
		lost := regexp.MustCompile(`call_\w{20,}`).FindString(exec("things.create", `{"body":{"n":1000,"note":"again"}}`))
		call("errand_status", `{"id":"`+lost+`","check":true}`)
		call("errand_exec", `{"resume":"`+lost+`"}`)
	} else {
		lost := regexp.MustCompile(`call_\w{20,}`).FindString(exec("things.create", `{"body":{"n":5000},"headers":{"X-Status":"0"}}`))
		call("errand_resume", `{"resume":"`+lost+`"}`)
	}
	script, _ := json.Marshal(map[string]any{"input": map[string]string{"mode": mode}, "code": `
		const echo = await call("things.create", {body: {n: 4000, mode: input.mode}});
		log(echo);
		return [echo, await call("things.list", {headers: {"X-Status": "404"}}).catch(e => e)]`})
	masked(call("errand_script", string(script)))
	call("errand_info", `{"tool":"things.create"}`)
	exec("things.list", `{}`)
	id := regexp.MustCompile(`call_\w{20,}`).FindString(masked(exec("things.create", `{"body":{"n":2000,"mode":"`+mode+`"}}`)))
	masked(call("errand_status", `{"id":"`+id+`"}`))
	long := `{"body":{"n":3000,"long":"` + strings.Repeat(mode, 30000) + `"}}`
	handle := regexp.MustCompile(`res_\w+`).FindString(exec("things.create", long))
	masked(call("errand_result", `{"handle":"`+handle+`","jq":"tojson | gsub(\"(`+mode+`)+\"; \"\")"}`))
}
