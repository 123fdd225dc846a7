name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1" # GitHub reads the time here, and not from weekly.toml
  workflow_dispatch:

concurrency:
  group: weekly

permissions:
  actions: read
  contents: write

jobs:
  weekly:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.ref }} # its newest commit, in case this job had to wait for another
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install cohortlab
        env:
          SOURCE: ${{ vars.COHORTLAB_SOURCE }}
        run: |
          if [ -d harness/cohortlab ]; then SOURCE=.; fi
          pip install "${SOURCE:?Set the repository variable COHORTLAB_SOURCE to a git URL or a wheel of cohortlab.}"
          pip install 'cohortlab[azure,bedrock,vertex]' # the extras of what is now installed

      # An artifact, since a cache is dropped after seven days without use.
      - name: Restore the earlier jobs' snapshots
        id: restore
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          kept=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=weekly-snapshots&per_page=100" --jq '
            [.artifacts[] | select(.expired | not)
              | select(.workflow_run.head_branch == env.GITHUB_REF_NAME)
              | select(.workflow_run.head_repository_id == .workflow_run.repository_id)]
            | max_by(.created_at) | .workflow_run.id // empty')
          if [ -n "$kept" ]; then
            gh run download "$kept" --name weekly-snapshots --dir "$RUNNER_TEMP/earlier"
            tar --extract --skip-old-files --file "$RUNNER_TEMP/earlier/results.tar"
          fi

      - name: Run the weekly job
        timeout-minutes: 330 # under the job's own limit, so that what was done is kept and then resumed
        shell: bash
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          CURSOR_API_KEY: ${{ secrets.CURSOR_API_KEY }}
          ACCOUNTS: ${{ secrets.COHORTLAB_ENV }} # the lines of a .env, for any other account
          COHORTLAB_WEBHOOK_URL: ${{ secrets.COHORTLAB_WEBHOOK_URL }}
        run: |
          printf '\n%s\n' "$ACCOUNTS" >>.env
          cohortlab weekly | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Pack the snapshots
        id: pack
        if: always() && steps.restore.outcome == 'success' && hashFiles('results/*/results.json') != ''
        run: tar --create --file "$RUNNER_TEMP/results.tar" results
      - uses: actions/upload-artifact@v4
        if: always() && steps.pack.outcome == 'success'
        with:
          name: weekly-snapshots
          path: ${{ runner.temp }}/results.tar
          overwrite: true

      - name: Commit the results
        if: always() && steps.pack.outcome == 'success'
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git add results
          if [ -f RESULTS.md ]; then git add RESULTS.md README.md; fi
          if ! git diff --cached --quiet; then
            git commit --message "Publish the weekly results"
            git pull --rebase
            git push
          fi
