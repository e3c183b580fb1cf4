//go:build integration

package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const mavenProject = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>server</artifactId><version>1</version>
  <dependencies>%s</dependencies>
</project>`

// Maven installs jars, each a group, an artifact and a version, with all that they need, and returns their class path.
func Maven(name string, jars ...[3]string) (string, error) {
	home, err := Install(name, func(dir string) error {
		dependencies := ""
		for _, jar := range jars {
			dependencies += fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", jar[0], jar[1], jar[2])
		}
		project := filepath.Join(dir, "pom.xml")
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(project, fmt.Appendf(nil, mavenProject, dependencies), 0o644)); err != nil {
			return err
		}
		return Run(exec.Command("mvn", "--batch-mode", "--quiet", "--file", project, "dependency:copy-dependencies", "-DoutputDirectory=jars"))
	})
	return filepath.Join(home, "jars", "*"), err
}
