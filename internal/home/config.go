package home

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/reins/reins/internal/base/tomlcheck"
)

const configVersion = 1

// Config is config.toml with the REINS_* variables laid over it. An empty
// member was set by neither.
type Config struct {
	Hub    HubConfig  `toml:"hub"`
	Host   HostConfig `toml:"host"`
	Log    LogConfig  `toml:"log"`
	Notify []Notify   `toml:"notify"`

	Agents    map[string]Agent `toml:"agents"`
	Protocol9 Protocol9        `toml:"protocol9"`
}

// HubConfig is the [hub] table.
type HubConfig struct {
	Listen       string `toml:"listen"`
	DB           string `toml:"db"`
	PublicURL    string `toml:"public_url"`
	TLSCert      string `toml:"tls_cert"`
	TLSKey       string `toml:"tls_key"`
	InsecureHTTP bool   `toml:"insecure_http"`
	MeshHops     uint16 `toml:"mesh_hops"`
	MeshWakes    uint16 `toml:"mesh_wakes"`

	PreviewListen string `toml:"preview_listen"`
	PreviewURL    string `toml:"preview_url"`

	DrainDelay Duration `toml:"drain_delay"`
	Keep       Keep     `toml:"keep"`
}

// HostConfig is the [host] table.
type HostConfig struct {
	Name  string   `toml:"name"`
	Hub   string   `toml:"hub"`
	Roots []string `toml:"roots"` // absolute

	Labels      []string `toml:"labels"`
	MaxSessions *int     `toml:"max_sessions"` // 0: any number
	ParkAfter   Duration `toml:"park_after"`   // 0: never

	// KeepWorktrees is for ever by default, since only a person can tell whether a worktree's ignored files are work.
	KeepWorktrees Keep `toml:"keep_worktrees"`

	JournalMiB uint16 `toml:"journal_mib"` // 0: the keeper's default

	Allow   []Power  `toml:"allow"`
	Env     string   `toml:"env"`
	EnvKeep []string `toml:"env_keep"`

	Sandbox      string   `toml:"sandbox"`       // empty, or SandboxAlways
	SandboxWrite []string `toml:"sandbox_write"` // absolute, like the next
	SandboxRead  []string `toml:"sandbox_read"`
}

// JournalCap is JournalMiB in bytes.
func (c HostConfig) JournalCap() int64 { return int64(c.JournalMiB) << 20 }

// LoadConfig reads the settings. A missing file is an empty one.
func (d Dir) LoadConfig() (Config, error) {
	path := d.Path("config.toml")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Config{}, fmt.Errorf("read the settings: %w", err)
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	cfg, err := d.parseConfig(data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	for _, file := range []*string{&cfg.Hub.TLSCert, &cfg.Hub.TLSKey} {
		if *file, err = expandTilde(*file); err != nil {
			return Config{}, fmt.Errorf("%s: %w", path, err)
		} else if *file != "" && !filepath.IsAbs(*file) {
			*file = d.Path(*file) // beside the settings, wherever the hub starts
		}
	}
	if value := os.Getenv("REINS_INSECURE_HTTP"); value != "" {
		if cfg.Hub.InsecureHTTP, err = strconv.ParseBool(value); err != nil {
			return Config{}, fmt.Errorf("REINS_INSECURE_HTTP must be true or false, not %q", value)
		}
	}
	for name, setting := range map[string]*string{
		"REINS_LISTEN":     &cfg.Hub.Listen,
		"REINS_DB":         &cfg.Hub.DB,
		"REINS_PUBLIC_URL": &cfg.Hub.PublicURL,
		"REINS_TLS_CERT":   &cfg.Hub.TLSCert,
		"REINS_TLS_KEY":    &cfg.Hub.TLSKey,
		"REINS_NAME":       &cfg.Host.Name,
		"REINS_HUB":        &cfg.Host.Hub,

		"REINS_PREVIEW_LISTEN": &cfg.Hub.PreviewListen,
		"REINS_PREVIEW_URL":    &cfg.Hub.PreviewURL,
	} {
		if value := os.Getenv(name); value != "" {
			*setting = value
		}
	}
	for name, setting := range map[string]encoding.TextUnmarshaler{
		"REINS_PARK_AFTER":  &cfg.Host.ParkAfter,
		"REINS_DRAIN_DELAY": &cfg.Hub.DrainDelay,
		"REINS_LOG_FORMAT":  &cfg.Log.Format,
		"REINS_LOG_LEVEL":   &cfg.Log.Level,
	} {
		if value := os.Getenv(name); value != "" {
			if err := setting.UnmarshalText([]byte(value)); err != nil {
				return Config{}, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if err := cfg.Host.readPlacement(); err != nil {
		return Config{}, err
	}
	if value := os.Getenv("REINS_ROOTS"); value != "" {
		cfg.Host.Roots = strings.FieldsFunc(value, func(r rune) bool { return r == os.PathListSeparator })
		return cfg, checkPaths(place{"REINS_ROOTS"}, cfg.Host.Roots, nil)
	}
	if err := checkPaths(place{"host", "roots"}, cfg.Host.Roots, nil); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, withLine(data, err))
	}
	return cfg, nil
}

const maxConfigBytes = 256 << 10

func (d Dir) parseConfig(data []byte) (Config, error) {
	type document struct {
		Version int `toml:"version"`
		Config
	}
	if len(data) > maxConfigBytes {
		return Config{}, fmt.Errorf("the settings may have %d KiB at most", maxConfigBytes>>10)
	}
	if err := tomlcheck.UnknownKeys[document](data); err != nil {
		return Config{}, err
	}
	// The version is read first: a newer file's keys are not typos.
	var head struct {
		Version int `toml:"version"`
	}
	if err := toml.Unmarshal(data, &head); err != nil {
		return Config{}, explain(err)
	}
	if head.Version > configVersion {
		return Config{}, fmt.Errorf("version %d is from a newer reins; this one reads version %d", head.Version, configVersion)
	}
	var file document
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&file); err != nil {
		return Config{}, explain(err)
	}
	err := cmp.Or(checkNotify(file.Notify), d.checkAgents(file.Agents), checkHost(&file.Config), d.checkSandbox(&file.Host))
	return file.Config, withLine(data, err)
}
