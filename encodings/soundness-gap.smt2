; sat: on some pattern of input states, System Z decides an output that the cautious classifier doesn't.
; unsat: there is no such gap, so System Z is sound on this network.
(set-logic LIA)
; x0 is active; x0 is inactive
(declare-const x0 Bool)
(declare-const x1 Bool)
(assert (not (and x0 x1)))
(declare-const cautious2 Bool)
(assert (= cautious2 (>= (ite x0 28 0) 25)))
(declare-const cautious3 Bool)
(assert (= cautious3 (>= (ite x1 28 0) 17)))
(declare-const cautious4 Bool)
(assert (= cautious4 (>= (ite x1 28 0) 25)))
(declare-const cautious5 Bool)
(assert (= cautious5 (>= (ite x0 28 0) 17)))
(declare-const cautious6 Bool)
(assert (= cautious6 (>= (+ (ite cautious2 7 0) (ite cautious4 7 0)) 6)))
; the gap is that y0 is active; that it is inactive
(declare-const gap7 Bool)
(declare-const gap8 Bool)
(assert (or gap7 gap8))
(assert (and (not (and gap7 cautious6)) (not (and gap8 false))))
(assert (forall ((w0 Bool) (w1 Bool) (w2 Bool) (w3 Bool)) (=> (and (=> x0 w0) (=> x1 (not w0)) (=> (>= (ite w0 28 0) 25) w1) (=> (>= (ite (not w0) 28 0) 17) (not w1)) (=> (>= (ite (not w0) 28 0) 25) w2) (=> (>= (ite w0 28 0) 17) (not w2)) (=> (>= (+ (ite w1 7 0) (ite w2 7 0)) 6) w3)) (and (=> gap7 w3) (=> gap8 (not w3))))))
(check-sat)
