package model

// Alarming reports whether the evidence should catch a reviewer's eye. It blocks nothing.
func (e Evidence) Alarming() bool { return e.Flaky || e.Proof == Weakened }

// WordOnly is what a list needs of the evidence: enough for its Word.
func (e Evidence) WordOnly() Evidence { return Evidence{Proof: e.Proof, Flaky: e.Flaky} }
