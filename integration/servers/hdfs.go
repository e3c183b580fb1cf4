//go:build integration

package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

const hadoopProject = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>hdfs</artifactId><version>1</version>
  <dependencies>%s</dependencies>
</project>`

var hadoopJars = [][3]string{
	{"org.apache.hadoop", "hadoop-client-minicluster", "3.5.0"}, {"org.apache.hadoop", "hadoop-client-api", "3.5.0"},
	{"org.apache.hadoop", "hadoop-client-runtime", "3.5.0"}, {"org.mockito", "mockito-core", "4.11.0"},
	{"org.junit.jupiter", "junit-jupiter-api", "5.10.2"},
}

// The cluster's nodes listen on 127.0.0.1 unless told otherwise.
const hdfsProgram = `import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.MiniDFSCluster;

public class Cluster {
  public static void main(String[] args) throws Exception {
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(new Configuration(), new File(args[0]))
        .nameNodeHttpPort(Integer.parseInt(args[1])).build();
    cluster.getFileSystem().copyFromLocalFile(new Path(args[2]), new Path("/data"));
    cluster.getFileSystem().mkdirs(new Path("/ready"));
    Thread.currentThread().join();
  }
}`

// HDFS is a name node and a data node, with a copy of a folder as /data. Its port is that of WebHDFS.
func HDFS(dir string) Spec {
	return Spec{
		Name:  "HDFS",
		Ready: func(s *Server) error { return answers("http://" + s.Addr + "/webhdfs/v1/ready?op=GETFILESTATUS") },
		Command: func(s *Server) (*exec.Cmd, error) {
			home, err := Install("hadoop-3.5.0", installHadoop)
			source := filepath.Join(s.root, "Cluster.java")
			err = errors.Join(err, os.WriteFile(source, []byte(hdfsProgram), 0o644))
			return s.Command(nil, "java", "-Xmx512m", "-cp", filepath.Join(home, "jars", "*"), source, s.Dir, strconv.Itoa(s.Port), dir), err
		},
	}
}

func installHadoop(dir string) error {
	dependencies := ""
	for _, jar := range hadoopJars {
		dependencies += fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", jar[0], jar[1], jar[2])
	}
	project := filepath.Join(dir, "pom.xml")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(project, fmt.Appendf(nil, hadoopProject, dependencies), 0o644)); err != nil {
		return err
	}
	return Run(exec.Command("mvn", "--batch-mode", "--quiet", "--file", project, "dependency:copy-dependencies", "-DoutputDirectory=jars"))
}
