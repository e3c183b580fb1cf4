//go:build integration

package flows

import (
	"context"
	"crypto/rand"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
)

//go:embed chains.py
var chainsInPython []byte

// airflow is the peer, with its local executor on PostgreSQL.
type airflow struct {
	program string
	env     []string
}

// installAirflow returns its program, and its version.
func installAirflow(ctx context.Context) (program, version string, err error) {
	home, err := filepath.Abs(filepath.Join(rig.Cache, "airflow"))
	if err != nil {
		return "", "", err
	}
	python := filepath.Join(home, "bin", "python")
	ask := func() ([]byte, error) {
		return exec.CommandContext(ctx, python, "-c", "import asyncpg, psycopg2, importlib.metadata as m; print(m.version('apache-airflow'))").Output()
	}
	said, err := ask()
	if err != nil {
		log.Print("installing Airflow in ", home)
		for _, step := range [][]string{{"python3", "-m", "venv", "--clear", home}, {python, "-m", "pip", "install", "apache-airflow>=3,<4", "psycopg2-binary", "psycopg[binary]", "asyncpg"}} {
			if output, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
				return "", "", fmt.Errorf("%s%s: %w", output, step[0], err)
			}
		}
		said, err = ask()
	}
	return filepath.Join(home, "bin", "airflow"), strings.TrimSpace(string(said)), err
}

func (a *airflow) do(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, a.program, args...)
	cmd.Env = append(os.Environ(), a.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%sairflow %s: %w", output, args[0], err)
	}
	return nil
}

// Airflow times a run of the chains by its own record, from its start to its end. Its services are up beforehand.
func (b *Bench) Airflow(ctx context.Context, c Chains) (version string, run Timed, err error) {
	a, home := new(airflow), filepath.Join(b.Dir, "airflow")
	if a.program, version, err = installAirflow(ctx); err != nil {
		return "", run, err
	}
	log.Printf("running %d tasks in Airflow %s", c.Tasks(), version)
	if err := errors.Join(os.MkdirAll(filepath.Join(home, "dags"), 0o777), os.WriteFile(filepath.Join(home, "dags", "chains.py"), chainsInPython, 0o666)); err != nil {
		return "", run, err
	}
	db, err := b.newDatabase(ctx, "airflow")
	if err != nil {
		return "", run, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	address, _, _ := strings.Cut(servers.PostgresURL(b.postgres, "airflow"), "?")
	a.env = []string{
		"AIRFLOW_HOME=" + home, "CHAINS=" + strconv.Itoa(c.Count), "LENGTH=" + strconv.Itoa(c.Length),
		"PATH=" + filepath.Dir(a.program) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=postgresql+psycopg2" + strings.TrimPrefix(address, "postgres"),
		"AIRFLOW__CORE__EXECUTOR=LocalExecutor", "AIRFLOW__CORE__LOAD_EXAMPLES=false", "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=false",
		"AIRFLOW__CORE__PARALLELISM=" + strconv.Itoa(Slots), "AIRFLOW__API_AUTH__JWT_SECRET=" + rand.Text() + rand.Text() + rand.Text(),
		"AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME=0.1", // its default of a second would only add waiting
	}
	if err := errors.Join(a.do(ctx, "db", "migrate"), a.do(ctx, "dags", "reserialize")); err != nil {
		return "", run, err
	}
	api, err := servers.Start(servers.Spec{Name: "Airflow's API", Command: func(s *servers.Server) (*exec.Cmd, error) {
		a.env = append(a.env, "AIRFLOW__API__BASE_URL=http://"+s.Addr, "AIRFLOW__CORE__EXECUTION_API_SERVER_URL=http://"+s.Addr+"/execution/")
		return s.Command(a.env, a.program, "api-server", "--host", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--workers", "1", "--apps", "execution"), nil
	}})
	if err != nil {
		return "", run, err
	}
	defer api.Stop()
	scheduler, err := servers.Start(servers.Spec{
		Name: "Airflow's scheduler",
		Command: func(s *servers.Server) (*exec.Cmd, error) {
			return s.Command(a.env, a.program, "scheduler", "--skip-serve-logs"), nil
		},
		Ready: func(*servers.Server) error {
			return db.QueryRowContext(ctx, `SELECT id FROM job WHERE state = 'running'`).Scan(new(int))
		},
	})
	if err != nil {
		return "", run, err
	}
	defer scheduler.Stop()
	if err := a.do(ctx, "dags", "trigger", "chains"); err != nil {
		return "", run, err
	}
	if run, err = awaitDagRun(ctx, db, c); err != nil {
		err = fmt.Errorf("%w\n%s", err, scheduler.Log())
	}
	return version, run, err
}

// awaitDagRun gives up after a time, so that the benchmark ends within its own.
func awaitDagRun(ctx context.Context, db *sql.DB, c Chains) (run Timed, err error) {
	patience := 6 * time.Minute
	if end, has := ctx.Deadline(); has {
		patience = min(patience, time.Until(end)-30*time.Second)
	}
	for ended := false; !ended && run.Took < patience; time.Sleep(time.Second) {
		var seconds float64
		if err := db.QueryRowContext(ctx, `SELECT coalesce(extract(epoch FROM coalesce(end_date, now()) - start_date), 0), end_date IS NOT NULL,
			(SELECT count(*) FROM task_instance WHERE state = 'success') FROM dag_run`).Scan(&seconds, &ended, &run.Tasks); err != nil {
			return run, err
		}
		if run.Took = time.Duration(seconds * float64(time.Second)); ended && run.Tasks != c.Tasks() {
			return run, fmt.Errorf("only %d of Airflow's %d tasks succeeded", run.Tasks, c.Tasks())
		}
	}
	return run, nil
}
