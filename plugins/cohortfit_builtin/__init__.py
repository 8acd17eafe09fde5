"""The plugins that come with cohortfit. They load as a lab's would, through entry points."""
