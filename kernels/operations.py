"""The public operations, with their types and chief kernels. `supports()` answers from this."""

REALS = ["float32", "float64"]
NUMBERS = [*REALS, "int32", "uint32", "int64", "uint64"]
GEMM = ["blas.gemm_device", "blas.gemm_host"]
FLOATS = [*REALS, "float16", "bfloat16"]
FOLD = ["tensor.fold_device", "tensor.fold_host"]
CONTRACT = ["tensor.contract_device", "tensor.contract_host", *FOLD, *GEMM]
AXPY = ["blas.axpy", "blas.axpy_strided", "blas.axpy_self"]
SORT = ["primitives.move_by_digit", "primitives.move_by_digit_host", "primitives.sort_short_rows"]
KRYLOV = ["solvers.update_residual", "solvers.accurate_residual"]
MULTIGRID = ["amg.count_strong", "amg.relax_staged", "amg.relax_rows"]
FACE_VALUES = ["cfd.fit_gradient", "cfd.face_values"]
NEAREST = ["ml.nearest_device", "ml.nearest_host", "ml.search_tree", "ml.search_products"]
WITHIN = ["ml.within_device", "ml.within_host", "ml.search_products"]
TREES = ["ml.describe_nodes", "ml.search_large_nodes", "ml.search_nodes_host", "ml.find_leaves"]
MACHINES = [
    "ml.optimise_device",
    "ml.optimise_host",
    "ml.move_gradient_device",
    "ml.move_gradient_host",
]
LLOYD = [
    "ml.assign_device",
    "ml.assign_host",
    "ml.tabulate_device",
    "ml.tabulate_host",
    "ml.move_centres",
]
GRAM = ["ml.map_columns", *GEMM]
INT32 = ["int32"]
UINT32 = ["uint32"]
SUM_PRESENT = ["dataframe.sum_present_device", "dataframe.sum_present_host"]
FETCH = ["dataframe.fetch_rows_device", "dataframe.fetch_rows_host"]
SCAN = ["primitives.scan_tiles", "primitives.scan_runs"]

OPERATIONS = {
    "linalg.axpy": (REALS, AXPY),
    "linalg.axpy_dispatch": (REALS, AXPY),
    "linalg.scal": (REALS, ["blas.scal"]),
    "linalg.dot": (REALS, ["blas.dot", "blas.dot_strided"]),
    "linalg.nrm2": (REALS, ["blas.nrm2"]),
    "linalg.asum": (REALS, ["blas.asum"]),
    "linalg.iamax": (REALS, ["blas.iamax"]),
    "linalg.gemv": (REALS, ["blas.gemv_device", "blas.gemv_host"]),
    "linalg.ger": (REALS, ["blas.ger"]),
    "linalg.gemm": (FLOATS, GEMM),
    "linalg.syrk": (REALS, [*GEMM, "blas.update_symmetric"]),
    "linalg.trsm": (REALS, ["blas.substitute_device", "blas.substitute_host", *GEMM]),
    "sparse.csr_spmv": (REALS, ["sparse.spmv_rows", "sparse.spmv_staged", "sparse.spmv_tiles"]),
    "sparse.matmul": (
        REALS,
        [
            "sparse.spmm_device",
            "sparse.spmm_host",
            "sparse.fill_hashed",
            "sparse.fill_product_host",
        ],
    ),
    "sparse.add": (REALS, ["sparse.fill_sum"]),
    "sparse.solve_triangular": (REALS, ["sparse.solve_levels", "sparse.solve_rows"]),
    "sparse.solve": (REALS, [*KRYLOV, *MULTIGRID]),
    "sparse.cg": (REALS, ["solvers.cg_turn", *KRYLOV]),
    "sparse.bicgstab": (REALS, ["solvers.bicgstab_turn", *KRYLOV]),
    "sparse.gmres": (REALS, ["solvers.gmres_judge", *KRYLOV]),
    "sparse.idr": (REALS, ["solvers.idr_mix", *KRYLOV]),
    "sparse.AMG": (REALS, MULTIGRID),
    "distributed.Matrix": (REALS, ["distributed.relax_border", *KRYLOV, *MULTIGRID]),
    "cfd.gradient": (REALS, ["cfd.fit_gradient"]),
    "cfd.interpolate": (REALS, FACE_VALUES),
    "cfd.flux": (REALS, [*FACE_VALUES, "cfd.face_flux"]),
    "cfd.divergence": (REALS, [*FACE_VALUES, "cfd.face_flux", "cfd.net_outflow"]),
    "cfd.convection": (REALS, [*FACE_VALUES, "cfd.net_outflow"]),
    "cfd.laplacian": (REALS, ["cfd.fit_gradient", "cfd.face_slopes", "cfd.net_outflow"]),
    "cfd.advect": (REALS, ["cfd.outflow_fractions", "cfd.move_fractions"]),
    "cfd.VofSolver": (
        REALS,
        ["cfd.outflow_fractions", "cfd.momentum_fluxes", "cfd.predict_flux", *MULTIGRID],
    ),
    "ml.NearestNeighbors": (REALS, [*NEAREST, *WITHIN]),
    "ml.KNeighborsClassifier": (REALS, [*NEAREST, "ml.average_neighbours"]),
    "ml.KNeighborsRegressor": (REALS, [*NEAREST, "ml.average_neighbours"]),
    "ml.KMeans": (REALS, LLOYD),
    "distributed.KMeans": (REALS, LLOYD),
    "ml.DBSCAN": (REALS, [*WITHIN, "ml.search_grid", "ml.search_tree"]),
    "ml.LinearRegression": (REALS, GRAM),
    "ml.Ridge": (REALS, GRAM),
    "ml.Lasso": (REALS, [*GRAM, "ml.descend_coordinates"]),
    "ml.ElasticNet": (REALS, [*GRAM, "ml.descend_coordinates"]),
    "ml.LogisticRegression": (REALS, ["ml.logistic_loss", *GRAM]),
    "ml.PCA": (REALS, GRAM),
    "ml.UMAP": (REALS, ["ml.move_points", "ml.find_memberships", "ml.filter_block", *NEAREST]),
    "ml.DecisionTreeClassifier": (REALS, TREES),
    "ml.DecisionTreeRegressor": (REALS, TREES),
    "ml.RandomForestClassifier": (REALS, [*TREES, "ml.draw_samples"]),
    "ml.RandomForestRegressor": (REALS, [*TREES, "ml.draw_samples"]),
    "ml.SVC": (REALS, MACHINES),
    "ml.SVR": (REALS, MACHINES),
    "ml.ARIMA": (REALS, ["ml.filter_complete", "ml.filter_gaps", "ml.advance_searches"]),
    "ml.TreeExplainer": (REALS, ["ml.trace_paths", "ml.explain_paths"]),
    "ml.KernelExplainer": (REALS, ["ml.blend_samples", "ml.average_answers", *GEMM]),
    "tensor.einsum": (FLOATS, CONTRACT),
    "tensor.contract": (FLOATS, CONTRACT),
    "tensor.permute": ([*FLOATS, *NUMBERS[2:]], ["tensor.permute_device", "tensor.permute_host"]),
    "tensor.reduce": (FLOATS, FOLD),
    "tensor.elementwise": (FLOATS, ["tensor.elementwise_device", "tensor.elementwise_host"]),
    "tensor.conv2d": (FLOATS, CONTRACT),
    "tensor.softmax": (FLOATS, ["tensor.softmax_device", "tensor.softmax_host"]),
    "tensor.attention": (FLOATS, ["tensor.attention_device", "tensor.attention_host"]),
    "tensor.sort": (NUMBERS, SORT),
    "tensor.argsort": (NUMBERS, SORT),
    "tensor.topk": (NUMBERS, ["primitives.pick_digit", *SORT]),
    "tensor.cumsum": (NUMBERS, SCAN),
    "ml.mean_squared_error": (REALS, ["metrics.squared_error"]),
    "ml.root_mean_squared_error": (REALS, ["metrics.squared_error"]),
    "ml.mean_absolute_error": (REALS, ["metrics.absolute_error"]),
    "ml.mean_absolute_percentage_error": (REALS, ["metrics.absolute_error"]),
    "ml.r2_score": (REALS, ["metrics.explained_share"]),
    "ml.explained_variance_score": (REALS, ["metrics.explained_share"]),
    "graph.out_degree": (UINT32, ["graph.list_lengths"]),
    "graph.in_degree": (UINT32, ["graph.list_lengths"]),
    "dataframe.reduce_sum": (REALS, SUM_PRESENT),
    "dataframe.reduce_sum_i32_to_i64": (INT32, SUM_PRESENT),
    "dataframe.reduce_min_i32": (INT32, ["dataframe.least_present"]),
    "dataframe.reduce_max_i32": (INT32, ["dataframe.least_present"]),
    "dataframe.fill_null": (REALS, ["dataframe.replace_nulls"]),
    "dataframe.fill_null_i32": (INT32, ["dataframe.replace_nulls"]),
    "dataframe.gather": (REALS, FETCH),
    "dataframe.gather_i32": (INT32, FETCH),
    "dataframe.scatter": (REALS, ["dataframe.claim_targets", *FETCH]),
    "dataframe.scatter_i32": (INT32, ["dataframe.claim_targets", *FETCH]),
    "dataframe.compact_by_mask": (REALS, ["dataframe.claim_places", *FETCH]),
    "dataframe.compact_by_mask_i32": (INT32, ["dataframe.claim_places", *FETCH]),
    "dataframe.coalesce": (REALS, ["dataframe.first_present"]),
    "dataframe.copy_if_valid": (REALS, ["dataframe.copy_present"]),
    "dataframe.inclusive_scan_sum_valid_prefix": (REALS, [*SCAN, "dataframe.find_first_null"]),
    "dataframe.inclusive_scan_sum_i32_to_i64_skip_nulls": (INT32, SCAN),
    "dataframe.count_valid": (UINT32, ["dataframe.count_present"]),
    "dataframe.is_valid": (["uint8", *UINT32], ["dataframe.spread_mask"]),
    "dataframe.is_null": (["uint8", *UINT32], ["dataframe.spread_mask"]),
    "dataframe.fill_constant": (REALS, ["dataframe.fill_sequence"]),
    "dataframe.fill_constant_i32": (INT32, ["dataframe.fill_sequence"]),
    "dataframe.fill_range": (INT32, ["dataframe.fill_sequence"]),
    "dataframe.fill_validity_all_valid": (UINT32, ["dataframe.mark_first_rows"]),
    "dataframe.fill_validity_all_null": (UINT32, ["dataframe.mark_first_rows"]),
}
