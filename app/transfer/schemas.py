"""The requests and replies of transfer jobs."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from app.http.bodies import Body, ColumnNames, File
from app.http.rows import FILE, LabelledForm, LabelledJson, TableRequest
from app.jobs.records import Job, JobSummary
from app.models.references import Name
from app.tables.json_rows import JsonTable
from app.transfer.learners import as_list
from app.transfer.plan import Options, Skipped, Usage
from app.transfer.report import Report, UnlabelledReport

MOST_SOURCES = 100
LABELLED = "Labelled rows. Only a job over summaries can do without."
UNLABELLED = "For summaries: rows of the target that have no labels."


class DryRunOption(Body):
    dry_run: bool = Field(False, description="Check and describe the table, and fit nothing.")


class TransferRequest(Options, TableRequest, DryRunOption):
    name: Name = Field(description="The new model's name. Using one again makes its next version.")
    sources: Annotated[list[str], BeforeValidator(as_list)] = Field(
        min_length=1,
        max_length=MOST_SOURCES,
        description="Each as `name` or `name:version`; or `all`, for those that suit the table.",
    )
    features: ColumnNames | None = Field(
        None,
        description="The columns that the learner reads; by default, the sources'. For a source "
        "without names, the table's names for its columns, in order.",
    )
    categorical: list[str] = Field(
        [], description="Those of `features` that are categories, though they look like numbers."
    )
    unlabelled_sheet: str | None = Field(None, description="As `sheet`, for `unlabelled`.")


class TransferJson(TransferRequest):
    data: JsonTable | None = Field(None, description=LABELLED)
    target: str | list[Any] | None = Field(
        None, description="The column to predict or, with bare rows, its values."
    )
    unlabelled: JsonTable | None = Field(None, description=UNLABELLED)


class TransferForm(TransferRequest):
    data: File | None = Field(None, alias="file", description=f"{LABELLED} {FILE}")
    target: str | None = Field(None, description="The column to predict.")
    unlabelled: File | None = Field(None, description=UNLABELLED)


Submission = TransferJson | TransferForm


class RefitJson(LabelledJson, DryRunOption):
    pass


class RefitForm(LabelledForm, DryRunOption):
    pass


RefitRequest = RefitJson | RefitForm


class DryRun(BaseModel):
    """The fields are those of the report."""

    sources: list[str]
    skipped: list[Skipped]
    features: list[str]
    table: Usage | None


class TransferJob(Job):
    # A report is served as it was stored, whatever fields a later release adds.
    report: Report | UnlabelledReport | dict[str, Any] | None


class JobList(BaseModel):
    jobs: list[JobSummary]
