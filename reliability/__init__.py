"""How often an agent gets each kind of work right, and what it should learn from that."""

from selfmodel_common.moved import keep_importable

keep_importable(
    __name__,
    curation="reliability.corrections",
    evidence="reliability.scoring",
    housekeeping="reliability.corrections.domains",
    logbook="reliability.corrections.changes",
    pooling="reliability.recording.pooling",
    rescoring="reliability.recording.rescoring",
    reviews="reliability.audit.reviews",
    significance="reliability.diagnosis.significance",
    verifying="reliability.recording.verifying",
    voiding="reliability.corrections.voiding",
)
