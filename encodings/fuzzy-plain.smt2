; unsat: the formula has the value 1 wherever the premises do; sat: a counterexample
(set-logic QF_NRA)
(declare-const x0 Real)
(assert (<= 0.0 x0 1.0))
; x0 is 'p'
(declare-const x1 Real)
(assert (<= 0.0 x1 1.0))
; x1 is 'q'
(declare-const v2 Real)
(assert (ite (<= x1 x0) (= v2 1.0) (= (* x1 v2) x0)))
(declare-const v3 Real)
(assert (= v3 (ite (<= 1.0 (+ (- 1.0 x0) v2)) 1.0 (+ (- 1.0 x0) v2))))
(assert (< v3 1.0))
(check-sat)
