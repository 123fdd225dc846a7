alter table posts add column slug text;

with plain as (
  select id, trim(both '-' from regexp_replace(lower(title), '[^a-z0-9]+', '-', 'g')) as slug from posts
), numbered as (
  select id, slug, row_number() over (partition by slug order by id) as place from plain
)
update posts set slug = numbered.slug || case when place > 1 then '-' || posts.id else '' end
from numbered
where numbered.id = posts.id;

alter table posts alter column slug set not null, add unique (slug);
