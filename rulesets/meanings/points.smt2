;; What all meanings are stated in. docs/proving.md explains the commands, which extend SMT-LIB's.

;; Everything that a term may depend on: the function's inputs, and the trip that each loop is at.
(declare-sort Env 0)
;; Sizes as numbers, and the subscripts of an element. Both may have any rank.
(declare-sort Box 0)
(declare-sort Point 0)
;; One element. Unless `ideal` holds, the number is only its name.
(define-sort Cell () Real)

(declare-fun box (Shape Env) Box)
(declare-fun in (Box Point) Bool)
(declare-fun dims (Box) Int)
(declare-fun subscripts (Point) Int)
(axiom rank-of-box (each (e (s Shape)) (= (dims (box s e)) (shape-rank s)) ((box s e))))
(axiom rank-of-point (each ((b Box) (p in b)) (= (subscripts p) (dims b)) ((in b p))))
(axiom ranks-are-natural (each ((s Shape)) (>= (shape-rank s) 0) ((shape-rank s))))

;; A scalar is a tensor of no dimensions.
(declare-const scalar Shape)
(declare-const unit Box)
(declare-const only Point)
(axiom scalar-shape (and (= (shape-of-1 1) scalar) (= (shape-rank scalar) 0) (in unit only)))
(axiom scalar-rank (each ((s Shape)) (=> (= (shape-rank s) 0) (= s scalar)) ((shape-rank s))))
(axiom scalar-box (each (e) (= (box scalar e) unit) ((box scalar e))))
(axiom scalar-point (each ((p in unit)) (= p only) ((in unit p))))

;; A fold's terms have the dimensions of its result, and then its extents.
(declare-fun appended (Box Box) Box)
(declare-fun leading (Int Box) Box)
(declare-fun trailing (Int Box) Box)
(declare-fun joined (Point Point) Point)
(declare-fun front (Int Point) Point)
(declare-fun back (Int Point) Point)
(axiom parts-of-shape
  (each ((s Shape) (t Shape))
    (and (= (shape-rank (shape-concat s t)) (+ (shape-rank s) (shape-rank t)))
         (= (shape-take (shape-concat s t) (shape-rank s)) s)
         (= (shape-drop (shape-concat s t) (shape-rank s)) t)
         (=> (= t scalar) (= (shape-concat s t) s)) (=> (= s scalar) (= (shape-concat s t) t)))
    ((shape-concat s t))))
(axiom parts-of-parts (each ((s Shape) (t Shape) (u Shape)) (= (shape-concat (shape-concat s t) u) (shape-concat s (shape-concat t u)))))
(axiom box-of-parts
  (each (e (s Shape) (t Shape)) (= (box (shape-concat s t) e) (appended (box s e) (box t e)))
    ((box (shape-concat s t) e)) ((shape-concat s t) (box s e))))
(axiom parts-of-box
  (each ((a Box) (b Box)) (and (= (leading (dims a) (appended a b)) a) (= (trailing (dims a) (appended a b)) b))
    ((appended a b))))
(axiom split-point
  (each ((a Box) (b Box) (p in (appended a b)))
    (and (in a (front (dims a) p)) (in b (back (dims a) p)) (= p (joined (front (dims a) p) (back (dims a) p))))
    ((in (appended a b) p))))
(axiom join-points
  (each ((a Box) (b Box) (p in a) (q in b)) (in (appended a b) (joined p q)) ((appended a b) (in a p) (joined p q))))
(axiom parts-of-point
  (each ((p Point) (q Point))
    (and (= (front (subscripts p) (joined p q)) p) (= (back (subscripts p) (joined p q)) q) (=> (= q only) (= (joined p q) p)))
    ((joined p q))))
(axiom rank-of-one-size (each ((n Int)) (= (shape-rank (shape-of-1 n)) (ite (= n 1) 0 1)) ((shape-of-1 n))))

;; An `access-of` is built of these two, of which nothing is known but that they are functions.
(declare-fun access-with-no-rows (Shape Shape) Access)
(declare-fun with-number (Access Int) Access)
;; Where an element of a view lies in its source.
(declare-fun at (Access Env Point) Point)
(define-fun has-rank-of ((p Point) (s Shape)) Bool (= (subscripts p) (shape-rank s)))
(axiom rank-in-source (each ((a Access) e (p Point)) (has-rank-of (at a e p) (access-source a)) ((subscripts (at a e p)))))
(define-fun viewed ((a Access) (e Env)) Box (box (access-shape a) e))
(define-fun stays-inside ((a Access)) Bool
  (each (e (p in (viewed a e))) (in (box (access-source a) e) (at a e p)) ((at a e p))))
;; The last element of a view that lies at this point, if one does.
(declare-fun from (Access Env Point) Point)
(define-fun takes ((a Access) (e Env) (q Point)) Bool (and (in (viewed a e) (from a e q)) (= (at a e (from a e q)) q)))
(axiom takes-what-it-views (each ((a Access) e (p in (viewed a e))) (takes a e (at a e p)) ((at a e p) (from a e (at a e p)))))
(define-fun repeats-nothing ((a Access)) Bool (each (e (p in (viewed a e))) (= (from a e (at a e p)) p) ((at a e p))))
(define-fun is-slice ((a Access)) Bool (and (stays-inside a) (repeats-nothing a)))
;; Its rows are constant, and it takes each element of its source once.
(define-fun is-split ((a Access)) Bool
  (and (is-slice a)
       (each (e (q in (box (access-source a) e))) (takes a e q))
       (each (e f) (=> (= (viewed a e) (viewed a f)) (= (box (access-source a) e) (box (access-source a) f))))
       (each (e f (p in (viewed a e))) (= (at a e p) (at a f p)) ((at a e p) (viewed a f)))))

;; A loop has this many trips. To enter one also puts each other loop that is as deep, or deeper, at its first.
(declare-fun trips (Space Env) Int)
(declare-fun enter (Space Env Int) Env)
(declare-fun trip (Space Env) Int)                  ; the one that it is at
(axiom trips-are-natural (each ((space Space) e) (>= (trips space e) 0) ((trips space e))))
(axiom loops-are-at-a-trip
  (each ((space Space) e) (=> (> (trips space e) 0) (and (<= 0 (trip space e)) (< (trip space e) (trips space e)))) ((trip space e))))
(axiom enter-again
  (each ((outer Space) (inner Space) e (j below (trips inner e)))
    (=> (<= (space-depth outer) (space-depth inner)) (= (trips outer (enter inner e j)) (trips outer e)))
    ((trips outer (enter inner e j)))))
(axiom enter-forgets
  (each ((outer Space) (inner Space) e (j below (trips inner e)) (k below (trips outer e)))
    (=> (<= (space-depth outer) (space-depth inner)) (= (enter outer (enter inner e j) k) (enter outer e k)))
    ((enter outer (enter inner e j) k)) ((enter outer e k) (enter inner e j))))

;; These are the same in every trip of each loop that lies deeper than n.
(define-fun shape-within ((s Shape) (n Int)) Bool
  (each ((loop Space) e (k below (trips loop e))) (=> (> (space-depth loop) n) (= (box s (enter loop e k)) (box s e)))
    ((enter loop e k))))
(define-fun access-within-depth ((a Access) (n Int)) Bool
  (and (shape-within (access-shape a) n)
       (each ((loop Space) e (k below (trips loop e)) (p in (viewed a e)))
         (=> (> (space-depth loop) n) (= (at a (enter loop e k) p) (at a e p)))
         ((at a (enter loop e k) p)) ((enter loop e k) (at a e p)))))

;; The first trip whose slice takes this point, if one does.
(declare-fun owner (Space Access Env Point) Int)
(axiom owner-takes
  (each ((space Space) (a Access) e (k below (trips space e)) (q Point))
    (=> (takes a (enter space e k) q) (let ((j (owner space a e q))) (and (<= 0 j k) (takes a (enter space e j) q))))))
(define-fun is-tiling ((space Space) (a Access)) Bool
  (and (is-slice a)
       (each (e (q in (box (access-source a) e)))
         (let ((k (owner space a e q))) (and (<= 0 k) (< k (trips space e)) (takes a (enter space e k) q)))
         ((in (box (access-source a) e) q)))
       (each (e (k below (trips space e)) (p in (viewed a (enter space e k))))
         (= (owner space a e (at a (enter space e k) p)) k)
         ((at a (enter space e k) p)))))
;; Each trip's part of a tensor whose shape is known before the loop.
(define-fun is-part ((space Space) (a Access)) Bool
  (and (is-tiling space a) (shape-within (access-source a) (- (space-depth space) 1))))
