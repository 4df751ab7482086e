"""The author's tools: the audit, the handout and the autograder zip."""
