package serve

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/cli/service"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/pairing"
)

var (
	// serviceVariables go from this shell to the service, which would otherwise have none of them.
	// Those in servicePaths are made absolute first.
	serviceVariables = strings.Fields(`PATH SHELL LANG LC_ALL TZ HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
		SSL_CERT_DIR REINS_LISTEN REINS_PUBLIC_URL REINS_INSECURE_HTTP REINS_NAME REINS_HUB REINS_ROOTS REINS_LABELS REINS_MAX_SESSIONS
		REINS_PARK_AFTER REINS_DRAIN_DELAY REINS_LOG_FORMAT REINS_LOG_LEVEL`)
	servicePaths = strings.Fields(`SSL_CERT_FILE NODE_EXTRA_CA_CERTS CLAUDE_CONFIG_DIR CODEX_HOME REINS_DB REINS_TLS_CERT REINS_TLS_KEY`)

	// agentKeys are written to a file only on request.
	agentKeys = strings.Fields("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY")
)

func serviceCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Keep a host, a hub or both running under systemd or launchd",
		Args:  cmdutil.Takes(),
		RunE:  func(*cobra.Command, []string) error { return cmdutil.Usagef("missing install or uninstall") },
	}
	cmd.AddCommand(serviceInstallCommand(stdio), serviceUninstallCommand(stdio))
	return cmd
}

func serviceManager() (home.Dir, service.Manager, error) {
	dir, err := cmdutil.OwnersHome()
	if err != nil {
		return "", service.Manager{}, err
	}
	m, err := service.For(runtime.GOOS, dir)
	return dir, m, err
}

type installOptions struct {
	stdio *cmdutil.IO
	flags serverFlags
	env   []string // the names given with --env
}

func serviceInstallCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &installOptions{stdio: stdio, flags: serverFlags{hub: true, host: true}}
	cmd := &cobra.Command{
		Use:   "install [host|hub|both]",
		Short: "Start it now, at every login, and after a crash",
		Long: `Start reins now, at every login, and after a crash: a host, a hub, or both as
reins up does. The default is a host on a machine that is paired with a hub
elsewhere, and else both.

The service gets this shell's PATH, proxies and certificates. Install it again
to change them.`,
		Example:   "  reins service install\n  reins service install host --hub https://hub.example.com --code CODE",
		Args:      cmdutil.Takes("[ROLE]"),
		ValidArgs: []string{"host", "hub", "both"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.Context(), strings.Join(args, ""))
		},
	}
	o.flags.add(cmd)
	o.flags.addPairing(cmd)
	cmd.Flags().StringArrayVar(&o.env, "env", nil, "also give it the variable `NAME` as it is now, such as an API key; repeatable")
	return cmd
}

// chooseRole decides what the service runs, and refuses the flags of the other half.
func (o *installOptions) chooseRole(dir home.Dir, role, installed string) (string, error) {
	credential, err := pairing.Load(dir)
	pairedElsewhere := err == nil && !credential.Local
	if role == "" && installed == "" && (o.flags.code != "" || pairedElsewhere) {
		role = "host"
	}
	role = cmp.Or(role, installed, "both")
	foreign, known := map[string]string{
		"host": "listen db public-url tls-cert tls-key insecure-http", "hub": "name root label max-sessions hub code", "both": "hub code",
	}[role]
	if !known {
		return "", cmdutil.Usagef("a service runs a host, a hub or both, not %q", role)
	}
	for flag := range strings.FieldsSeq(foreign) {
		if o.flags.given(flag) {
			return "", cmdutil.Usagef("--%s does not go with `reins service install %s`", flag, role)
		}
	}
	if installed != "" && installed != role {
		return "", fmt.Errorf("this home's service is installed as %q: run `reins service uninstall` first, or use another REINS_HOME",
			installed)
	}
	o.flags.hub, o.flags.host = role != "host", role != "hub"
	return role, nil
}

func (o *installOptions) run(ctx context.Context, role string) error {
	dir, manager, err := serviceManager()
	if err != nil {
		return err
	}
	installed, err := manager.Installed()
	if err != nil {
		return err
	}
	if role, err = o.chooseRole(dir, role, installed); err != nil {
		return err
	}
	config, err := o.flags.config(dir)
	if err != nil {
		return err
	}
	env, err := serviceEnv(dir, o.env)
	if err != nil {
		return err
	}
	if o.flags.given("db") { // on the command line, other users could read its password
		env["REINS_DB"] = absolute(config.Hub.DB)
	}
	// The code is spent here, so that it is in no file.
	err = daemon.Prepare(ctx,
		daemon.Options{Home: dir, Config: config, Hub: o.flags.hub, Host: o.flags.host, Code: o.flags.code}, installed != "")
	if err != nil {
		return err
	}
	exe, err := machine.Executable(dir)
	if err != nil {
		return err
	}
	command := append([]string{exe, strings.Replace(role, "both", "up", 1), "--supervised"}, o.flags.args(config)...)
	if err := manager.Install(ctx, service.Service{Role: role, Command: command, Env: env, Log: dir.Path(daemon.LogFile)}); err != nil {
		return err
	}

	lines := []string{
		"Installed and started " + manager.Path + ".", "It logs to " + dir.Path(daemon.LogFile) + ", and runs while you are logged in.",
	}
	if !manager.Launchd {
		lines[1] = "Its log: journalctl --user -u " + manager.Name
		lines = append(lines, "To keep it and its agents running when you log out, and start it at boot: loginctl enable-linger")
	}
	if o.flags.hub {
		lines = append(lines, "Sign a device in with: reins invite")
	}
	for _, name := range agentKeys {
		if o.flags.host && os.Getenv(name) != "" && env[name] == "" {
			o.stdio.Notef("%s is set here but not in the service. If agents need it, install again with --env %[1]s.", name)
		}
	}
	return o.stdio.Printf("%s", strings.Join(lines, "\n"))
}

func serviceEnv(dir home.Dir, more []string) (map[string]string, error) {
	env := map[string]string{"REINS_HOME": string(dir)}
	for _, entry := range os.Environ() {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == "" || name == "REINS_HOME":
		case slices.Contains(servicePaths, name):
			env[name] = absolute(value)
		case slices.Contains(serviceVariables, name) || slices.Contains(more, name) || strings.HasPrefix(name, "PERISCOPE_"):
			env[name] = value
		}
	}
	for _, name := range more {
		if env[name] == "" {
			name, _, _ = strings.Cut(name, "=") // the rest may be a secret
			return nil, cmdutil.Usagef("--env takes only the name of a variable that is set here: export %s first", name)
		}
	}
	return env, nil
}

func serviceUninstallCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:               "uninstall",
		Short:             "Stop the service and remove it",
		Long:              `Stop the service and remove it. Agents, sessions and the pairing stay.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, manager, err := serviceManager()
			if err != nil {
				return err
			}
			switch was, err := manager.Uninstall(cmd.Context()); {
			case err != nil:
				return err
			case !was:
				return stdio.Printf("No service is installed for %s.", dir)
			}
			noteAgentsLeft(stdio, dir)
			return stdio.Printf("Stopped and removed %s.", manager.Path)
		},
	}
}
