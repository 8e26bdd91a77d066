;; What the facts of winograd.egg claim.

;; In one dimension: how much of weight j times pixel l goes into result i, by way of the a-th of the m + 2 products.
(define-fun share ((m Int) (B Value) (G Value) (A Value) (e Env) (i Int) (j Int) (l Int) (a Int)) Real
  (let ((q (+ m 2))) (ite (< a q) (times (entry A e (+ (* i q) a)) (times (entry G e (+ (* a 3) j)) (entry B e (+ (* a q) l)))) 0.0)))
(define-fun takes-pixel ((m Int) (B Value) (G Value) (A Value) (e Env) (i Int) (j Int) (l Int)) Bool
  (=> (and (< i m) (< l (+ m 2)))
      (= (+ (share m B G A e i j l 0) (share m B G A e i j l 1) (share m B G A e i j l 2)
            (share m B G A e i j l 3) (share m B G A e i j l 4) (share m B G A e i j l 5))
         (ite (= l (+ i j)) 1.0 0.0))))
(define-fun takes-weight ((m Int) (B Value) (G Value) (A Value) (e Env) (i Int) (j Int)) Bool
  (and (takes-pixel m B G A e i j 0) (takes-pixel m B G A e i j 1) (takes-pixel m B G A e i j 2)
       (takes-pixel m B G A e i j 3) (takes-pixel m B G A e i j 4) (takes-pixel m B G A e i j 5)))
(define-fun gives-result ((m Int) (B Value) (G Value) (A Value) (e Env) (i Int)) Bool
  (and (takes-weight m B G A e i 0) (takes-weight m B G A e i 1) (takes-weight m B G A e i 2)))
(define-fun is-matrix ((v Value) (rows Int) (columns Int)) Bool (is v "f32" (shape-concat (shape-of-1 rows) (shape-of-1 columns))))
(relation Transforms (m B G A)
  (and (<= 2 m 4) (is-matrix B (+ m 2) (+ m 2)) (is-matrix G (+ m 2) 3) (is-matrix A m (+ m 2))
       (=> ideal (each (e) (and (gives-result m B G A e 0) (gives-result m B G A e 1) (gives-result m B G A e 2) (gives-result m B G A e 3))))))
(relation Transformed (filters u) (=> (is-constant filters) (is-constant u)))

(relation Convolution (v init image filters batch h w c f)
  (let ((pixels (window batch h w c f)) (weights (taps batch h w c f)) (extents (shape-of 3 3 c)))
    (and ideal (is v "f32" (shape-concat batch (shape-of h w f)))
         (takes-pairs v "f32" extents init image pixels filters weights)
         (= (element image) (element filters) "f32")
         (each (e (p in (sizes v e)))
           (= (elem v e p) (fold "arith.addf" "f32" (box extents e) (elem init e p) (pairs "arith.mulf" "f32" image pixels filters weights e p)))
           ((elem v e p))))))
(outline convolution
  (show (= (batch-of ?a) (batch-of ?b) ?batch) (use parts-of-parts ?batch (shape-drop ?s (- ?rank 3)) ?extents))
  (show (factors ?a ?image (window ?batch ?h ?w ?c ?f)))
  (show (factors ?b ?filters (taps ?batch ?h ?w ?c ?f)))
  (made))
