package eval

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
)

// Score is how one agent has done with one model, as scripts see it. Tasks counts those that were graded.
type Score struct {
	Agent  string `json:"agent"`
	Model  string `json:"model"`
	Tasks  int    `json:"tasks"`
	Solved int    `json:"solved"`
	// Low and High bound the share that it would solve of many such tasks, with a confidence of 95%.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	model.Tokens
	Seconds int64    `json:"seconds"`
	Results []Result `json:"results"`
}

// Result is that of one task.
type Result struct {
	Commit  string `json:"commit"`
	Title   string `json:"title"`
	Session string `json:"session"`
	// Graded is false if forge, the engine or the model's server has failed, or the job was stopped.
	Graded bool   `json:"graded"`
	Solved bool   `json:"solved"`
	Detail string `json:"detail"`
	model.Tokens
	Seconds int64 `json:"seconds"`
}

// Add counts a job that has ended.
func (s *Score) Add(task Task, job api.Job) {
	grade := job.Grade
	s.Results = append(s.Results, Result{
		Commit: task.Commit, Title: task.Title(), Session: job.Name, Graded: IsGraded(job), Solved: grade.Solved,
		Detail: cmp.Or(grade.Detail, job.Status), Tokens: grade.Tokens, Seconds: grade.Seconds,
	})
	if IsGraded(job) {
		s.Tasks, s.Seconds, s.Model = s.Tasks+1, s.Seconds+grade.Seconds, cmp.Or(grade.Model, s.Model)
		s.Input, s.Cached, s.Output = s.Input+grade.Input, s.Cached+grade.Cached, s.Output+grade.Output
	}
	if grade.Solved {
		s.Solved++
	}
	s.Low, s.High = wilson(s.Solved, s.Tasks)
}

// IsGraded reports whether a job says something of its agent.
func IsGraded(job api.Job) bool { return job.Grade.Detail != "" }

// wilson is Wilson's score interval, which holds for few tasks, and for none or all of them solved. It is rounded outwards.
func wilson(solved, tasks int) (low, high float64) {
	if tasks == 0 {
		return 0, 1
	}
	const z = 1.96
	k, n := float64(solved), float64(tasks)
	centre, spread := (k+z*z/2)/(n+z*z), z/(n+z*z)*math.Sqrt(k*(n-k)/n+z*z/4)
	return max(0, math.Floor((centre-spread)*100)/100), min(1, math.Ceil((centre+spread)*100)/100)
}

// Rows is a table of scores, with its headings.
func Rows(scores []Score) [][]string {
	rows := [][]string{{"AGENT", "MODEL", "SOLVED", "95% INTERVAL", "TOKENS IN", "TOKENS OUT", "TIME"}}
	for _, s := range scores {
		rows = append(rows, []string{
			s.Agent, s.Model, fmt.Sprintf("%d of %d", s.Solved, s.Tasks), fmt.Sprintf("%.0f–%.0f%%", s.Low*100, s.High*100),
			strconv.FormatInt(s.Input, 10), strconv.FormatInt(s.Output, 10), (time.Duration(s.Seconds) * time.Second).String(),
		})
	}
	return rows
}
