// Package cli is the errand command: a file per noun, over one app.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/release"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/service/trial"
	"github.com/errand/errand/internal/simulation"
)

// app is what every command shares: the streams and the global flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	json       bool
	projectDir string
	compat     bool // ERRAND_COMPAT=swytchcode

	// server is set if the command runs on one, and local once it has opened a service here.
	server *client.Client
	local  *service.Service
	// trial is set under `get --dry-run`, and local is then its service.
	trial *trial.Trial
	// simulation, if set, replaces the variables of a test.
	simulation *simulation.Settings

	// reported means that the command's error has been written.
	reported bool
	cleanups []func()
}

// Main runs the command line of this process and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.run(ctx, os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	if err := a.readCompat(); err != nil {
		return a.fail(err)
	}
	root := a.root()
	root.SetArgs(args)
	a.addCompleters(root, args)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil { // cobra would do this only after
			return err
		}
		started = true
		return a.chooseBackend(cmd)
	}
	cmd, err := root.ExecuteContextC(ctx)
	a.startEventSender(cmd)
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
	if err == nil {
		a.noteSimulatedRecords(cmd)
		return 0
	}
	if !started { // cobra refused the command line, perhaps before it reached --json
		a.json = a.json || slices.Contains(args, "--json")
		err = fault.Hinted(fault.New(fault.Validation, "%w", err), "see `%s --help`", cmd.CommandPath())
	}
	return a.fail(err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "errand",
		Short:         "errand makes API calls for agents and scripts",
		Long:          rootLong,
		Example:       rootExample,
		Version:       release.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.PersistentFlags().StringVar(&a.projectDir, "project", "",
		"the project's `folder` (default: $ERRAND_PROJECT, or the nearest one above)")
	root.AddCommand(
		a.initCommand(), a.getCommand(), a.searchCommand(), a.bootstrapCommand(), a.addCommand(), a.removeCommand(),
		a.listCommand(), a.infoCommand(), a.discoverCommand(), a.planCommand(), a.toolsCommand(),
		a.typesCommand(),
		a.execCommand(), a.scriptCommand(), a.resumeCommand(), a.callsCommand(), a.runsCommand(),
		a.auditCommand(), a.limitsCommand(), a.simulationCommand(),
		a.authCommand(), a.policyCommand(), a.approvalsCommand(), a.eventsCommand(), a.mcpCommand(), a.uiCommand(),
		a.loginCommand(), a.logoutCommand(), a.whoamiCommand(), a.tokenCommand(),
		a.doctorCommand(), a.demoCommand(), a.completionCommand(), a.pipeCommand(),
	)
	adaptToSwytchcode(root)
	groupHelp(root)
	return root
}

// commandName returns such as "calls list". The program's own name is left out, since that may be "swy".
func commandName(cmd *cobra.Command) string {
	return strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
}

// group is a command that only holds others. Unlike cobra's default, it fails on an unknown one.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// Tree returns the commands, for the reference and the tests of the docs.
func Tree() *cobra.Command { return new(app).root() }
