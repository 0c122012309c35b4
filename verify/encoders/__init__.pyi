from .beliefs.cnf import acceptance_to_cnf as acceptance_to_cnf
from .beliefs.cnf import base_to_cnf as base_to_cnf
from .beliefs.cnf import consistency_to_cnf as consistency_to_cnf
from .z3_terms import formula_to_z3 as formula_to_z3
from .z3_terms import network_to_z3 as network_to_z3
