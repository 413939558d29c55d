package sandbox

import (
	"strings"
	"testing"
)

func TestRemedy_NamesTheSettingInTheWay(t *testing.T) {
	for setting, want := range map[string]string{
		"kernel/apparmor_restrict_unprivileged_userns=1": "AppArmor",
		"kernel/unprivileged_userns_clone=0":             "unprivileged_userns_clone=1",
		"user/max_user_namespaces=0":                     "max_user_namespaces=10000",
		"kernel/apparmor_restrict_unprivileged_userns=0": "container",
	} {
		name, value, _ := strings.Cut(setting, "=")
		got := remedy(func(path string) ([]byte, error) {
			return map[string][]byte{"/proc/sys/" + name: []byte(value + "\n")}[path], nil
		})
		if !strings.Contains(got, want) {
			t.Errorf("with %s: %s", setting, got)
		}
	}
}
