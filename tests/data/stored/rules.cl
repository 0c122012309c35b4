// 3 rules, proved for every input of this domain:
//@ head: sigmoid
//@ domain: {"features": [
//@   {"name": "hours-per-week", "range": [1, 9], "integer": true},
//@   {"name": "job", "categories": ["clerk", "none"]}
//@ ]}
// in_domain is true of those inputs. The other atoms:
//@ class le_50K: "<=50K"
//@ class gt_50K: ">50K"
//@ atom job_is_none: job = none
//@ atom scorecard: "hours-per-week" - 10*"job=none" >= 5
//@ atom hours-per-week_1_to_4: 1 <= "hours-per-week" <= 4

signature
  in_domain, le_50K, gt_50K, job_is_none, scorecard, hours-per-week_1_to_4

conditionals
rules{
  (le_50K,!gt_50K|in_domain,job_is_none),
  (gt_50K,!le_50K|in_domain,scorecard),
  (le_50K,!gt_50K|in_domain,hours-per-week_1_to_4)
}
