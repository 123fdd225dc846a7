import { OrganizationSwitcher, Show } from "@clerk/nextjs";

export default function Home() {
  return (
    <>
      <Show when="signed-in">
        <OrganizationSwitcher
          hidePersonal
          afterSelectOrganizationUrl="/teams/[slug]"
          afterCreateOrganizationUrl="/teams/[slug]"
        />
      </Show>
      <h1>Welcome to Fieldnotes</h1>
    </>
  );
}
