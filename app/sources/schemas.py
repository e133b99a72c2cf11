"""The two ways to register a source."""

from pydantic import Field

from app.http.bodies import Body, ColumnNames, File
from app.models.references import Name


class SourceFile(Body):
    name: Name
    file: File = Field(description="A fitted scikit-learn regressor, as .joblib or .pkl.")
    features: ColumnNames | None = Field(
        None, description="The columns' names in the model's order, if the file has none."
    )


class SourceCallable(Body):
    name: Name
    callable: str = Field(description="`module:function`, from TAURHO_CALLABLE_MODULES.")
    features: ColumnNames = Field(description="The columns of the array that it is called with.")
