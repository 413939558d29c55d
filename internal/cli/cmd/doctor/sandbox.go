package doctor

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/sandbox"
)

// sandboxFinding takes the lack of a sandbox for a failure only where no agent may run without one.
func sandboxFinding(check, whyNot string, always bool) finding {
	switch {
	case whyNot != "" && always:
		return failed(check, `none can be made, and with sandbox = "always" no agent starts`, whyNot)
	case whyNot != "":
		return finding{Check: check, OK: true, Detail: "none can be made, so --sandboxed is refused", Mend: whyNot}
	case always:
		return passed(check, "available, and every session gets one")
	}
	return passed(check, "available")
}

// checkSandbox tries one here, and so needs no hub.
func checkSandbox(config home.Config) finding {
	var whyNot string
	if err := sandbox.Available(); err != nil {
		whyNot = err.Error()
	}
	return sandboxFinding("sandbox", whyNot, config.Host.Sandbox == home.SandboxAlways)
}

func checkHostSandbox(h api.Host) finding {
	f := sandboxFinding("sandbox on "+h.Name, ui.NoSandbox(h), h.Sandbox != nil && h.Sandbox.Always)
	if h.Sandbox != nil && h.Sandbox.Guarded {
		f.Detail += "; only an admin may steer an agent that has none"
	}
	return f
}
