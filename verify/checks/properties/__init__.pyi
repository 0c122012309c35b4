from .search.reachability import check_unreachable as check_unreachable
