"""scikit-learn models of every supported kind, and made-up rows to fit them on.

This needs only scikit-learn and pandas, so that `releases/write.py` can use it under old releases.
"""

import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn import decomposition, ensemble, feature_selection, linear_model, svm, tree
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.compose import TransformedTargetRegressor as Target
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_union
from sklearn.pipeline import make_pipeline as chain

NUMBERS, TEXTS = ["a", "b", "c"], ["solvent", "dry"]


def rows(count, seed, *, spread=1, gaps=False):
    rng = np.random.RandomState(seed)
    z = rng.normal(size=(count, 3))
    frame = pd.DataFrame(z * spread * [1, 20, 0.01] + [0, 300, 1], columns=NUMBERS)
    frame["solvent"] = rng.choice(["water", "ethanol", "None", "1-butanol"], count)
    frame["dry"] = rng.random_sample(count) < 0.5
    frame["cylinders"] = rng.choice([4, 6, 8], count)
    y = 3 * np.sin(2 * z[:, 0]) + z[:, 1] + 2 * (frame.solvent == "water") + frame.dry
    y = np.exp((y + (frame.cylinders == 6)) / 4)
    for column in ["a", "solvent"] * gaps:
        frame[column] = frame[column].mask(rng.random_sample(count) < 0.15)
    return frame, y


def ridge():
    return linear_model.Ridge()


def forest():
    return ensemble.RandomForestRegressor(3, max_depth=6, random_state=0)


def boosting(**settings):
    return ensemble.GradientBoostingRegressor(n_estimators=8, **settings)


def histogram(**settings):
    return ensemble.HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=5, **settings)


def scaled(*steps):
    return chain(pre.StandardScaler(), *steps)


def mlp(**settings):
    return scaled(MLPRegressor(**{"hidden_layer_sizes": 8, "max_iter": 10, **settings}))


def process(kernel, **settings):
    return scaled(GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None, **settings))


def positive(step, last):
    return chain(make_column_transformer((step, ["b", "c"]), remainder="passthrough"), last)


def coded(encoder, last, columns=TEXTS):
    return chain(make_column_transformer((encoder, columns), (pre.StandardScaler(), NUMBERS)), last)


def pair():
    return [("a", ridge()), ("b", forest())]


def imputed(**settings):
    text = chain(SimpleImputer(**settings), pre.OneHotEncoder(handle_unknown="ignore"))
    return ColumnTransformer([("text", text, ["solvent"]), ("n", SimpleImputer(), NUMBERS)])


LINEAR = """ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor HuberRegressor Lars
LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression OrthogonalMatchingPursuit
OrthogonalMatchingPursuitCV PoissonRegressor QuantileRegressor RANSACRegressor Ridge RidgeCV
SGDRegressor TweedieRegressor"""

ON_NUMBERS = {
    **{name: lambda n=name: scaled(getattr(linear_model, n)()) for name in LINEAR.split()},
    "theil sen": lambda: linear_model.TheilSenRegressor(max_subpopulation=20),
    "linear svr": lambda: scaled(svm.LinearSVR()),
    "dummy": DummyRegressor,
    "no intercept": lambda: linear_model.LinearRegression(fit_intercept=False),
    "own folds": lambda: linear_model.LassoCV(cv=KFold(3)),
    "a range": lambda: linear_model.RidgeCV(range(1, 10)),
    "tweedie log": lambda: scaled(linear_model.TweedieRegressor(power=1.5)),
    "pls": lambda: PLSRegression(2),
    "pls unscaled": lambda: PLSRegression(2, scale=False),
    "forest": lambda: ensemble.RandomForestRegressor(3, random_state=np.random.RandomState(0)),
    "extra trees": lambda: ensemble.ExtraTreesRegressor(3),
    "tree": tree.DecisionTreeRegressor,
    "extra tree": tree.ExtraTreeRegressor,
    "one leaf": lambda: tree.DecisionTreeRegressor(min_samples_split=1000),
    "scaled forest": lambda: scaled(forest()),
    "boosting": boosting,
    "huber boosting": lambda: boosting(loss="huber", subsample=0.5),
    "boosting from a forest": lambda: boosting(init=forest(), loss="quantile"),
    "boosting from zero": lambda: boosting(init="zero", n_iter_no_change=2),
    "histogram": lambda: scaled(histogram()),
    "poisson histogram": lambda: histogram(loss="poisson", early_stopping=True, scoring="r2"),
    "adaboost": lambda: ensemble.AdaBoostRegressor(n_estimators=9),
    "adaboost of lines": lambda: ensemble.AdaBoostRegressor(linear_model.LinearRegression()),
    "bagging": lambda: ensemble.BaggingRegressor(n_estimators=4, max_features=2),
    "voting": lambda: ensemble.VotingRegressor([*pair(), ("c", "drop")], weights=[1, 3, 5]),
    "stacking": lambda: ensemble.StackingRegressor(pair()),
    "stacking through": lambda: ensemble.StackingRegressor(pair(), boosting(), passthrough=True),
    "grid search": lambda: GridSearchCV(ridge(), {"alpha": [0.1, 10]}, scoring="r2", cv=KFold(2)),
    "random search": lambda: RandomizedSearchCV(ridge(), {"alpha": loguniform(1, 9)}, n_iter=2),
    "search of steps": lambda: GridSearchCV(scaled(ridge()), {"ridge": [ridge(), forest()]}, cv=2),
    **{n: lambda n=n: mlp(activation=n) for n in ("relu", "tanh", "logistic", "identity")},
    "poisson mlp": lambda: mlp(loss="poisson", hidden_layer_sizes=(8, 4)),
    "sgd mlp": lambda: mlp(solver="sgd", early_stopping=True),
    "lbfgs mlp": lambda: mlp(solver="lbfgs"),
    "not centred": lambda: chain(pre.StandardScaler(with_mean=False), ridge()),
    "only centred": lambda: chain(pre.StandardScaler(with_std=False), ridge()),
    "robust": lambda: chain(pre.RobustScaler(), forest()),
    "clipped": lambda: chain(pre.MinMaxScaler((-1, 2), clip=True), ridge()),
    "max abs": lambda: chain(pre.MaxAbsScaler(), ridge()),
    "max abs clipped": lambda: chain(pre.MaxAbsScaler(clip=True), forest()),
    **{n: lambda n=n: scaled(pre.Normalizer(norm=n), ridge()) for n in ("l1", "l2", "max")},
    "binary": lambda: scaled(pre.Binarizer(threshold=0.2), ridge()),
    "bins": lambda: chain(pre.KBinsDiscretizer(4, strategy="uniform"), ridge()),
    "ordinal bins": lambda: chain(pre.KBinsDiscretizer(encode="ordinal"), forest()),
    "yeo johnson": lambda: scaled(pre.PowerTransformer(), histogram()),
    "box cox": lambda: positive(pre.PowerTransformer(method="box-cox"), ridge()),
    "quantiles": lambda: chain(pre.QuantileTransformer(n_quantiles=20), ridge()),
    "normal quantiles": lambda: chain(
        pre.QuantileTransformer(n_quantiles=32, output_distribution="normal"), ridge()
    ),
    **{
        f"{f.__name__} features": lambda f=f: positive(pre.FunctionTransformer(f), forest())
        for f in (np.log, np.log1p, np.log10, np.sqrt)
    },
    "imputed": lambda: chain(SimpleImputer(), ridge()),
    "pca": lambda: scaled(decomposition.PCA(2, whiten=True), histogram()),
    "svd": lambda: chain(decomposition.TruncatedSVD(2), ridge()),
    "pls scores": lambda: Pipeline(
        [("a", decomposition.IncrementalPCA(3)), ("b", PLSRegression())]
    ),
    "polynomial": lambda: scaled(pre.PolynomialFeatures(3), ridge()),
    "interactions": lambda: chain(pre.PolynomialFeatures(interaction_only=True), forest()),
    "best two": lambda: chain(
        feature_selection.SelectKBest(feature_selection.f_regression, k=2), forest()
    ),
    "varying": lambda: chain(feature_selection.VarianceThreshold(0.1), ridge()),
    "from a model": lambda: chain(feature_selection.SelectFromModel(forest()), ridge()),
    "eliminating": lambda: feature_selection.RFE(ridge(), n_features_to_select=2),
    "union": lambda: chain(make_union(pre.StandardScaler(), decomposition.PCA(1)), ridge()),
    "passthrough": lambda: Pipeline([("a", "passthrough"), ("b", mlp())]),
    "frames inside": lambda: scaled(ridge()).set_output(transform="pandas"),
    "plain target": Target,
    "scaled target": lambda: Target(mlp(), transformer=pre.MinMaxScaler()),
    **{
        f"{f.__name__} target": lambda f=f, g=g: Target(forest(), func=f, inverse_func=g)
        for f, g in [
            *((np.log, np.exp), (np.log1p, np.expm1), (np.log2, np.exp2)),
            *((np.sqrt, np.square), (np.reciprocal, np.reciprocal)),
        ]
    },
    "power target": lambda: Target(forest(), transformer=pre.PowerTransformer()),
    "box cox target": lambda: Target(forest(), transformer=pre.PowerTransformer(method="box-cox")),
    "quantile target": lambda: Target(
        ridge(), transformer=pre.QuantileTransformer(n_quantiles=20, output_distribution="normal")
    ),
    "two steps on the target": lambda: Target(
        ridge(), transformer=chain(pre.FunctionTransformer(np.log, np.exp), pre.StandardScaler())
    ),
}
HOLDING_ROWS = {
    **{f"{k} svr": lambda k=k: scaled(svm.SVR(kernel=k)) for k in ("rbf", "poly", "linear")},
    "nu svr": lambda: scaled(svm.NuSVR(kernel="sigmoid", gamma=0.01)),
    **{
        f"{kernel} ridge": lambda kernel=kernel: scaled(KernelRidge(kernel=kernel))
        for kernel in ("rbf", "laplacian", "polynomial")
    },
    **{f"matern {nu}": lambda nu=nu: process(kernels.Matern(nu=nu)) for nu in (0.5, 1.5, 2.5)},
    "sum of kernels": lambda: process(
        2 * kernels.RBF([1, 2, 3]) + kernels.WhiteKernel() + kernels.DotProduct() ** 2,
        normalize_y=True,
    ),
    "rational": lambda: process(kernels.RationalQuadratic(alpha=2)),
    "nystroem": lambda: scaled(Nystroem(n_components=10), ridge()),
    "neighbours": lambda: scaled(KNeighborsRegressor()),
    "weighted neighbours": lambda: KNeighborsRegressor(3, weights="distance", p=1),
    "every quantile": lambda: chain(pre.QuantileTransformer(), ridge()),
}
ON_CATEGORIES = {
    "one hot": lambda: coded(pre.OneHotEncoder(), ridge()),
    "one dropped": lambda: coded(pre.OneHotEncoder(drop="first"), forest(), [*TEXTS, "cylinders"]),
    "rare ones": lambda: coded(
        pre.OneHotEncoder(max_categories=3, handle_unknown="infrequent_if_exist"), ridge()
    ),
    "ordinal": lambda: coded(pre.OrdinalEncoder(), boosting(), pd.Index(TEXTS)),
    "by target": lambda: coded(pre.TargetEncoder(), ridge(), [*TEXTS, "cylinders"]),
    "by type": lambda: chain(
        make_column_transformer(
            (pre.OneHotEncoder(), make_column_selector(dtype_exclude=np.number)),
            remainder="passthrough",
        ),
        forest(),
    ),
    "weighted": lambda: chain(
        ColumnTransformer(
            [
                ("a", pre.OneHotEncoder(), [3]),
                ("b", "passthrough", slice(0, 2)),
                ("c", "drop", [2]),
            ],
            transformer_weights={"a": 3},
        ),
        ridge(),
    ),
}
WITH_GAPS = {
    "commonest": lambda: chain(imputed(strategy="most_frequent"), ridge()),
    "text with numbers": lambda: coded(
        chain(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore")),
        histogram(),
        ["solvent", "cylinders"],
    ),
    "named gap": lambda: chain(imputed(strategy="constant", fill_value="gap"), forest()),
    "gap as a category": lambda: coded(pre.OneHotEncoder(sparse_output=False), histogram()),
    "marked gaps": lambda: chain(
        make_column_transformer((SimpleImputer(strategy="median", add_indicator=True), NUMBERS)),
        ridge(),
    ),
    "forest with gaps": lambda: coded(pre.OrdinalEncoder(), forest()),
    "native categories": lambda: histogram(categorical_features=["solvent", "dry", "cylinders"]),
}
EVERY = {**ON_NUMBERS, **HOLDING_ROWS, **ON_CATEGORIES, **WITH_GAPS}


def fitted(kind):
    """The model, and new rows that reach past its own."""
    (x, y), (new, _) = (rows(n, n, spread=n / 60, gaps=kind in WITH_GAPS) for n in (90, 150))
    columns = NUMBERS if kind in ON_NUMBERS or kind in HOLDING_ROWS else x.columns
    np.random.seed(0)  # noqa: NPY002
    return EVERY[kind]().fit(x[columns], y), new[columns]
