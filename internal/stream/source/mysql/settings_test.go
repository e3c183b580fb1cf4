package mysql

import (
	"strings"
	"testing"
)

func TestVersionsWhoseLogWouldBeMisreadAreRefused(t *testing.T) {
	for version, fit := range map[string]bool{"5.7.44-log": false, "8.0.20": false, "8.0.22": true, "8.4.2": true, "10.4.9-MariaDB": false, "10.11.6-MariaDB-log": true} {
		if found := checkVersion(&facts{version: version, mariadb: strings.Contains(version, "MariaDB")}); (found.Problem == "") != fit {
			t.Errorf("%s: %+v", version, found)
		}
	}
}
